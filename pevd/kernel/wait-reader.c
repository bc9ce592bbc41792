/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/wait-reader.h"

#include <linux/bpf.h>

typedef struct Block {
	size_t at, size;
	uint64_t serial; /* one CPU's records can have the same time */
	_Alignas(WaitRecord) uint8_t data[WAIT_BLOCK_SIZE];
} Block;

/* The blocks that are being read, as a heap by their next records. */
typedef struct Blocks {
	Buffer heap;
	Block *coming; /* the first that is not among them, or NULL after the last */
	uint64_t n_read;
} Blocks;

static Block **heap_of(const Blocks *b, size_t *n)
{
	*n = b->heap.size / sizeof(Block *);
	return (Block **)b->heap.data;
}

static void blocks_clear(Blocks *b)
{
	size_t n;

	for (Block **heap = heap_of(b, &n); n > 0; n--)
		free(heap[n - 1]);
	buffer_clear(&b->heap);
	free(b->coming);
}

static const WaitRecord *next_of(const Block *block)
{
	return (const WaitRecord *)(block->data + block->at);
}

static bool is_whole(const WaitRecord *record, size_t room)
{
	return room >= sizeof(*record) && record->size >= sizeof(*record) && record->size <= room &&
	       record->size % sizeof(uint64_t) == 0;
}

static bool is_before(const Block *a, const Block *b)
{
	return next_of(a)->time < next_of(b)->time ||
	       (next_of(a)->time == next_of(b)->time && a->serial < b->serial);
}

static int read_block(Blocks *b, int fd)
{
	CLEANUP(freep) Block *block = malloc(sizeof(*block));
	ssize_t size = block ? read(fd, block->data, sizeof(block->data)) : -1;

	if (size <= 0)
		return size < 0 ? negative_errno() : 0;

	block->at = 0;
	block->size = size;
	block->serial = b->n_read++;
	if (!is_whole(next_of(block), size))
		return -EBADMSG;

	b->coming = TAKE_PTR(block);
	return 0;
}

static int admit_coming(Blocks *b, int fd)
{
	Block **heap;
	size_t i;

	if (!buffer_extend(&b->heap, sizeof(Block *)))
		return -ENOMEM;

	heap = heap_of(b, &i);
	for (i--; i > 0 && is_before(b->coming, heap[(i - 1) / 2]); i = (i - 1) / 2)
		heap[i] = heap[(i - 1) / 2];
	heap[i] = TAKE_PTR(b->coming);
	return read_block(b, fd);
}

/* Moves the first block on by a record. */
static int advance(Blocks *b)
{
	size_t n, i = 0;
	Block **heap = heap_of(b, &n), *block = heap[0];

	block->at += next_of(block)->size;
	if (block->at == block->size) {
		free(block);
		b->heap.size -= sizeof(Block *);
		if (--n == 0)
			return 0;
		block = heap[n];
	} else if (!is_whole(next_of(block), block->size - block->at)) {
		return -EBADMSG;
	}

	for (size_t child; (child = 2 * i + 1) < n; i = child) {
		child += child + 1 < n && is_before(heap[child + 1], heap[child]);
		if (!is_before(heap[child], block))
			break;
		heap[i] = heap[child];
	}

	heap[i] = block;
	return 0;
}

static int hand_out(const WaitRecord *record, WaitHandler *handler, void *userdata)
{
	return handler(record, reader_of(record + 1, record->size - sizeof(*record)), userdata);
}

/* The blocks come in the order of their first records, so none is read before it is needed. */
int wait_read_blocks(int fd, WaitHandler *handler, void *userdata)
{
	CLEANUP(blocks_clear) Blocks b = {};
	int r = read_block(&b, fd);

	while (r == 0 && (b.coming || b.heap.size > 0)) {
		size_t n;
		Block **heap = heap_of(&b, &n);

		if (b.coming && (n == 0 || is_before(b.coming, heap[0])))
			r = admit_coming(&b, fd);
		else
			r = hand_out(next_of(heap[0]), handler, userdata) ?: advance(&b);
	}

	return r;
}

int wait_read_ring(FILE *file, WaitHandler *handler, void *userdata)
{
	uint32_t header[BPF_RINGBUF_HDR_SZ / sizeof(uint32_t)];
	Block block;
	int r = 0;

	block.at = 0;
	while (r == 0 && fread_unlocked(header, sizeof(header), 1, file) == 1) {
		if (header[0] < sizeof(WaitRecord) || header[0] > sizeof(block.data))
			return -EBADMSG;
		if (fread_unlocked(block.data, header[0], 1, file) != 1)
			break;

		r = is_whole(next_of(&block), header[0]) ?
			    hand_out(next_of(&block), handler, userdata) :
			    -EBADMSG;
	}

	return r == 0 && ferror(file) ? -EIO : r;
}
