/* SPDX-License-Identifier: GPL-2.0 */
/* The input is an ELF file. Addresses all over its segments are looked up in its unwind tables. */
#include "fuzz.h"
#include "symbols/eh-frame.h"

#define MAX_ADDRESSES 256
#define PER_SEGMENT 64

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t choose_addresses(Elf *elf, uint64_t out[MAX_ADDRESSES])
{
	GElf_Phdr segment;
	size_t n = 0;

	out[n++] = 0;
	out[n++] = UINT64_MAX;
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		for (int k = 0; k < PER_SEGMENT && n < MAX_ADDRESSES; k++)
			if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
				out[n++] = segment.p_vaddr + segment.p_filesz / PER_SEGMENT * k;

	qsort(out, n, sizeof(*out), compare_addresses);
	return n;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	CodeRange ranges[MAX_ADDRESSES], alone;
	uint64_t addresses[MAX_ADDRESSES];
	size_t n, n_found = 0;

	put_file("input", data, size);
	if (elf_file_open(&file, "input") < 0) {
		require(may_refuse());
		return 0;
	}

	n = choose_addresses(file.elf, addresses);
	require(eh_frame_find(&file, addresses, n, ranges) == 0);

	/* A function holds its address, and does not depend on what else was sampled. */
	for (size_t i = 0; i < n; i++) {
		if (ranges[i].size > 0) {
			require(ranges[i].start <= addresses[i]);
			require(addresses[i] - ranges[i].start < ranges[i].size);
			n_found++;
		}
		if (i % 8 == size % 8) {
			require(eh_frame_find(&file, &addresses[i], 1, &alone) == 0);
			require(alone.start == ranges[i].start && alone.size == ranges[i].size);
		}
	}

	require(n_found > 0 || may_refuse());
	return 0;
}
