/* SPDX-License-Identifier: GPL-2.0 */
#include "base/arena.h"

#include <stddef.h>

#include "base/text.h"

#define STRING_BLOCK_SIZE 2048

typedef struct ArenaBlock {
	struct ArenaBlock *previous, *next;
	size_t size;
	_Alignas(max_align_t) char data[];
} ArenaBlock;

void arena_clear(Arena *a)
{
	while (a->blocks) {
		ArenaBlock *block = a->blocks;

		a->blocks = block->next;
		free(block);
	}

	*a = (Arena){};
}

static void *grow(Arena *a, ArenaBlock *old, size_t size)
{
	size_t old_size = old ? old->size : 0;
	bool is_new = !old;
	ArenaBlock *block = size < SIZE_MAX / 4 ? realloc(old, sizeof(*block) + size) : NULL;

	if (!block) {
		a->error = -ENOMEM;
		return NULL;
	}

	if (is_new)
		*block = (ArenaBlock){ .next = a->blocks };
	*(block->previous ? &block->previous->next : &a->blocks) = block;
	if (block->next)
		block->next->previous = block;

	block->size = size;
	a->size += size - old_size;
	return block->data;
}

void *arena_reserve(Arena *a, void *items, size_t n, size_t size)
{
	ArenaBlock *block = items ? (ArenaBlock *)items - 1 : NULL;
	size_t needed;

	if (__builtin_mul_overflow(n, size, &needed))
		needed = SIZE_MAX;
	if (block && needed <= block->size)
		return items;

	return grow(a, block, block ? MAX(needed, block->size + block->size / 2 + size) : needed);
}

static char *take(Arena *a, size_t size)
{
	if (size > STRING_BLOCK_SIZE / 4)
		return grow(a, NULL, size);

	if (size > a->left) {
		a->next = grow(a, NULL, STRING_BLOCK_SIZE);
		a->left = a->next ? STRING_BLOCK_SIZE : 0;
	}
	if (!a->next)
		return NULL;

	a->next += size;
	a->left -= size;
	return a->next - size;
}

int64_t *arena_take_numbers(Arena *a, size_t n)
{
	size_t padding = MIN(-(uintptr_t)a->next % sizeof(int64_t), a->left);

	if (padding > 0)
		take(a, padding);
	return (int64_t *)take(a, MAX(n, 1U) * sizeof(int64_t));
}

const char *arena_copy_bytes(Arena *a, const char *s, size_t length)
{
	char *copy = take(a, length + 1);

	if (!copy)
		return "";

	*(char *)mempcpy(copy, s, length) = '\0';
	return copy;
}

const char *arena_copy(Arena *a, const char *s)
{
	return s ? arena_copy_bytes(a, s, strlen(s)) : NULL;
}

/* Takes over a string that may be NULL for want of memory. */
static const char *adopt(Arena *a, char *s)
{
	const char *copy = arena_copy(a, s ?: "");

	if (!s)
		a->error = -ENOMEM;
	free(s);
	return copy;
}

const char *arena_printf(Arena *a, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);

	return adopt(a, text);
}

const char *arena_escape(Arena *a, const char *bytes)
{
	return text_is_escaped(bytes) ? arena_copy(a, bytes) : adopt(a, text_escape(bytes));
}
