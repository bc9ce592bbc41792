/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <stdarg.h>

#include "base/macro.h"

/*
 * Memory that is freed all at once: the strings and the growing lists of one value. Like a buffer it
 * remembers its first failure, so a run of calls needs one check, at its end.
 */
typedef struct Arena {
	struct ArenaBlock *blocks;
	char *next; /* room for short strings */
	size_t left;
	size_t size; /* of all blocks */
	int error;
} Arena;

void arena_clear(Arena *a);

/* Room for `n` items, in place of `items`, which is NULL or an earlier result. NULL on failure. */
void *arena_reserve(Arena *a, void *items, size_t n, size_t size);
/* Cheaper, for a few numbers that will never grow. NULL on failure. */
int64_t *arena_take_numbers(Arena *a, size_t n);

/* These give "" on failure. The first gives NULL for NULL. */
const char *arena_copy(Arena *a, const char *s);
const char *arena_copy_bytes(Arena *a, const char *s, size_t length);
const char *arena_printf(Arena *a, const char *format, ...) PRINTF(2, 3);
/* As text; see base/text.h. */
const char *arena_escape(Arena *a, const char *bytes);

/* Its items are in an arena. Adding one invalidates pointers to the others. */
#define LIST(type)                       \
	struct {                         \
		__typeof__(type) *items; \
		size_t n;                \
	}

#define list_add(arena, list, ...)                                                               \
	do {                                                                                     \
		__typeof__(*(list)->items) item_ = __VA_ARGS__;                                  \
		void *room_ = arena_reserve(arena, (list)->items, (list)->n + 1, sizeof(item_)); \
		if (room_) {                                                                     \
			(list)->items = room_;                                                   \
			(list)->items[(list)->n++] = item_;                                      \
		}                                                                                \
	} while (0)

#define list_first(list) ((list).n > 0 ? (list).items : NULL)
#define list_last(list) ((list).n > 0 ? &(list).items[(list).n - 1] : NULL)
#define list_sort(list, compare) \
	((list).n > 1 ? qsort((list).items, (list).n, sizeof(*(list).items), compare) : (void)0)

#define FOR_EACH(item, list)                                               \
	for (__typeof__(*(list).items) *(item) = list_first(list); (item); \
	     (item) = (item) + 1 < (list).items + (list).n ? (item) + 1 : NULL)

typedef LIST(const char *) Names;
typedef LIST(int64_t) Numbers;
