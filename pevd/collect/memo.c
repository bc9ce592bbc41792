/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/memo.h"

/* Some 750 stacks. Once it is full, it starts again. */
#define MAX_CHAIN_BYTES (128 << 10)

typedef struct MemoItem {
	uint64_t key; /* a hash of the Chain */
	uint32_t offset; /* in `chains` */
	int stack;
} MemoItem;

typedef struct Chain {
	uint64_t user_version, kernel_version;
	uint64_t shape; /* the numbers of frames, the kind, and where the leaf is */
	uint64_t addresses[]; /* the user's, then the kernel's */
} Chain;

void memo_init(Memo *memo)
{
	*memo = (Memo){ .index = TABLE_OF(MemoItem), .task = -1 };
}

void memo_clear(Memo *memo)
{
	table_clear(&memo->index);
	buffer_clear(&memo->chains);
	memo->task = -1;
}

static uint64_t version_of(Memo *memo, Space *space)
{
	if (space && space->version == 0)
		space->version = ++memo->last_version;

	return space ? space->version : 0;
}

/* It needs no seed: chains that collide merely take each other's place. */
static ALWAYS_INLINE uint64_t hash_frames(uint64_t hash, Frames frames)
{
#pragma GCC unroll 4
	for (size_t i = 0; i < frames.n; i++)
		hash = ((hash << 23 | hash >> 41) ^ frames.addresses[i]) * HASH_FACTOR;

	return hash;
}

static bool are_at(Frames frames, const uint64_t *addresses)
{
	return frames.n == 0 ||
	       memcmp(frames.addresses, addresses, frames.n * sizeof(*addresses)) == 0;
}

static bool is_same(const Chain *stored, const Chain *head, const Callers *callers)
{
	return stored->user_version == head->user_version &&
	       stored->kernel_version == head->kernel_version && stored->shape == head->shape &&
	       are_at(callers->user, stored->addresses) &&
	       are_at(callers->kernel, stored->addresses + callers->user.n);
}

static int *remember(Memo *memo, uint64_t hash, const Chain *head, const Callers *callers)
{
	size_t offset;
	MemoItem *item;
	int position;

	if (memo->chains.size > MAX_CHAIN_BYTES) {
		table_clear(&memo->index);
		memo->chains.size = 0;
	}

	offset = memo->chains.size;
	buffer_put(&memo->chains, head, sizeof(*head));
	buffer_put(&memo->chains, callers->user.addresses, callers->user.n * sizeof(uint64_t));
	buffer_put(&memo->chains, callers->kernel.addresses, callers->kernel.n * sizeof(uint64_t));
	position = memo->chains.error ?: TABLE_ADD(&memo->index, MemoItem, &hash);
	if (position < 0)
		return NULL;

	item = table_at(&memo->index, position);
	item->offset = offset;
	item->stack = -1;
	return &item->stack;
}

int *memo_stack(Memo *memo, const Callers *callers)
{
	Chain head = {
		.user_version = version_of(memo, callers->user_space),
		.kernel_version = version_of(memo, callers->kernel_space),
		.shape = (uint64_t)callers->user.n << 32 | callers->kernel.n << 3 |
			 callers->kind << 1 | callers->leaf_in_kernel,
	};
	uint64_t hash = hash_frames(hash_frames(head.user_version ^ head.shape, callers->user),
				    callers->kernel);
	MemoItem *item = TABLE_FIND(&memo->index, MemoItem, &hash);

	if (item && is_same((const Chain *)(memo->chains.data + item->offset), &head, callers))
		return &item->stack;

	return remember(memo, hash, &head, callers);
}
