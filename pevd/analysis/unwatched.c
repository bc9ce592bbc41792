/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/unwatched.h"

/* A record is made a while after the boot's end, and can have later gaps too. */
static int64_t length_of(const BootEvent *event, int64_t end)
{
	int64_t total = 0;

	FOR_EACH(gap, event->gaps) {
		int64_t length = MIN(gap->end, end) - gap->start;

		if (length > 0 && __builtin_add_overflow(total, length, &total))
			return INT64_MAX;
	}

	return total;
}

Unwatched *unwatched_add(Arena *arena, UnwatchedList *list, const Unwatched *item)
{
	FOR_EACH(row, *list) {
		if (!streq(row->name, item->name))
			continue;

		row->before = MAX(row->before, item->before);
		row->after = MAX(row->after, item->after);
		row->in_count |= item->in_count;
		return row;
	}

	list_add(arena, list,
		 { arena_copy(arena, item->name), item->before, item->after, item->in_count, {} });
	return arena->error ? NULL : list_last(*list);
}

void unwatched_add_boot(Arena *arena, UnwatchedList *list, const Boot *boot, bool is_after)
{
	FOR_EACH(event, boot->events) {
		int64_t length = length_of(event, boot_end_time(boot));
		const char *source = event->source ?: "";
		/* These count on while the samples have a gap. */
		bool counts_on = (streq(source, "bpf") || streq(source, "persistent")) &&
				 known(event->samples);

		if (length > 0)
			unwatched_add(arena, list,
				      &(Unwatched){ .name = event->name,
						    .before = is_after ? 0 : length,
						    .after = is_after ? length : 0,
						    .in_count = !counts_on });
	}
}
