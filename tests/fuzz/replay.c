/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In the place of libFuzzer, for a run that needs no second build and is the same every time:
 *
 *   fuzz-TARGET RUNS FILE...
 *
 * It runs each file, and then so many blind mutations of them. The file "last-input" has the input
 * that was run last.
 */
#include <fcntl.h>

#include "base/file.h"
#include "fuzz.h"

#pragma weak LLVMFuzzerInitialize
#pragma weak LLVMFuzzerCustomMutator

#define MAX_GROWTH 4096
#define MAX_PIECE 64

static size_t below(size_t n)
{
	static unsigned short seed[3] = { 1, 2, 3 };

	return n > 0 ? nrand48(seed) % n : 0;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size)
{
	static const uint64_t edges[] = { 0, 1, 2, 0xffff, INT32_MAX, INT64_MAX, UINT64_MAX };
	size_t at = below(size), from = below(size), n = 1 + below(MAX_PIECE);
	size_t width = (size_t)1 << below(4);
	uint8_t piece[MAX_PIECE];

	if (size == 0)
		return 0;

	switch (below(8)) {
	case 0:
		n = MIN(n, size - at);
		memmove(data + at, data + at + n, size - at - n);
		return size - n;
	case 1:
		n = MIN(n, MIN(size - from, max_size - size));
		memcpy(piece, data + from, n);
		memmove(data + at + n, data + at, size - at);
		memcpy(data + at, piece, n);
		return size + n;
	case 2:
	case 3:
		at -= at % width;
		memcpy(data + at, &edges[below(ELEMENTSOF(edges))], MIN(width, size - at));
		return size;
	case 4:
		data[at] = data[from];
		return size;
	case 5:
		data[at] = below(256);
		return size;
	default:
		data[at] ^= 1 << below(8);
		return size;
	}
}

/* From a copy of just its size, so that reading past it is seen. */
static void run(const uint8_t *data, size_t size)
{
	CLEANUP(freep) uint8_t *copy = malloc(MAX(size, 1));

	require(copy);
	put_file("last-input", data, size);
	LLVMFuzzerTestOneInput(memcpy(copy, data, size), size);
}

static void run_file(const char *path, size_t n_mutations)
{
	CLEANUP(buffer_clear) Buffer input = {};
	size_t size;

	require(file_read(AT_FDCWD, path, &input) == 0);
	size = input.size;
	require(buffer_extend(&input, MAX_GROWTH));

	while (n_mutations-- > 0)
		size = LLVMFuzzerCustomMutator ?
			       LLVMFuzzerCustomMutator(input.data, size, input.size,
						       below(INT32_MAX)) :
			       LLVMFuzzerMutate(input.data, size, input.size);
	run(input.data, size);
}

int main(int argc, char **argv)
{
	unsigned long runs;

	require(argc > 2);
	runs = strtoul(argv[1], NULL, 10);
	if (LLVMFuzzerInitialize)
		LLVMFuzzerInitialize(&argc, &argv);

	for (int i = 2; i < argc; i++)
		run_file(argv[i], 0);
	for (unsigned long i = 0; i < runs; i++) {
		const char *path = argv[2 + below(argc - 2)];

		run_file(path, 1 + below(4));
	}

	dprintf(STDERR_FILENO, "ran %lu inputs\n", argc - 2 + runs);
	return 0;
}
