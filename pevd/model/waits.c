/* SPDX-License-Identifier: GPL-2.0 */
#include "model/waits.h"

#include "base/text.h"

const char *waits_keep_name(Arena *arena, const char *bytes)
{
	char cut[WAITS_MAX_NAME / (TEXT_SIZE(1) - 1) + 1];

	*(char *)mempcpy(cut, bytes, strnlen(bytes, sizeof(cut) - 1)) = '\0';
	return arena_escape(arena, cut);
}
