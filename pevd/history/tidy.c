/* SPDX-License-Identifier: GPL-2.0 */

/*
 * No clock can be trusted to say how old data is: one that is ten years ahead looks like a machine that
 * was off for ten years. So an age is the time for which the machine has been up since, by the history
 * itself. The wall clock only adds the time between two boots, as far as that is believable.
 */

#include "history/tidy.h"

#include "base/file.h"
#include "history/dates.h"
#include "history/rewrite.h"

#define FINE_AGE (48 * 60 * NSEC_PER_MINUTE)
/* To rewrite a smaller file would wear the disk more than it is worth. */
#define MIN_COARSENED_SIZE (256 << 10)

/* Of the end of its data. It is 0 for the running boot. */
typedef struct BootAge {
	int64_t offset; /* its last clock's */
	int64_t age;
} BootAge;

/* No one time that the machine was off counts for over a seventh of the limit: by default, a day. */
static int64_t believed(int64_t off, HistoryLimits limits)
{
	return off < 0 || (uint64_t)off > limits.max_age_ns ?
		       0 :
		       MIN(off, (int64_t)(limits.max_age_ns / 7));
}

static void age_boots(const History *h, HistoryLimits limits, const char *running, BootAge *ages)
{
	const HistoryBoot *later = history_boot(h, running);

	FOR_EACH(b, h->blocks)
		if (b->from < b->to)
			ages[b->boot].offset = dates_offset_at(h, b, b->header.end);

	for (size_t i = h->boots.n; i-- > 0;) {
		const HistoryBoot *boot = &h->boots.items[i];
		const BootAge *next = later ? &ages[later - h->boots.items] : NULL;

		if (streq(boot->id, running))
			continue;

		if (next)
			ages[i].age = history_add(next->age, later->end);
		if (next && known(next->offset) && known(ages[i].offset))
			ages[i].age = history_add(
				ages[i].age,
				believed(next->offset - ages[i].offset - boot->end, limits));
		later = boot;
	}
}

/* By file: that of its newest data. One without a block is as old as the next. */
static int age_segments(const History *h, HistoryLimits limits, const char *running, uint64_t *out)
{
	CLEANUP(freep) BootAge *ages = calloc(h->boots.n + 1, sizeof(*ages));

	if (!ages)
		return -ENOMEM;

	age_boots(h, limits, running, ages);
	for (size_t i = h->segments.n; i-- > 0;) {
		const Segment *s = &h->segments.items[i];
		const Block *last;

		out[i] = out[i + 1];
		if (s->n_blocks == 0)
			continue;

		last = &h->blocks.items[s->first_block + s->n_blocks - 1];
		out[i] = history_add(ages[last->boot].age,
				     MAX(h->boots.items[last->boot].end - last->header.end, 0));
	}

	return 0;
}

/* A file that a later pevd has written to is left as it is, and so is the one that is being written. */
static bool can_coarsen(const History *h, const Segment *s, const char *running)
{
	const Block *last = s->n_blocks > 0 ? &h->blocks.items[s->first_block + s->n_blocks - 1] :
					      NULL;

	return last && !last->header.is_coarse && s->n_newer == 0 &&
	       s->size >= MIN_COARSENED_SIZE &&
	       !(streq(s->boot_id, running) && last->header.end == h->boots.items[last->boot].end);
}

static int coarsen(const History *h, Segment *s)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int r = segment_coarsen(h, s, &file) ?:
			file_replace_at(s->dir_fd, s->name, file.data, file.size);

	if (r == 0)
		s->room = file.size;
	return r;
}

static int discard(Segment *s)
{
	s->room = 0;
	return unlinkat(s->dir_fd, s->name, 0) < 0 && errno != ENOENT ? negative_errno() : 0;
}

static uint64_t total_room(const History *h)
{
	uint64_t total = 0;

	FOR_EACH(s, h->segments)
		total += s->room;
	return total;
}

/* A step that fails, as on a full disk, does not keep the others from making room. */
int tidy(History *h, HistoryLimits limits, const char *running)
{
	CLEANUP(freep) uint64_t *ages = calloc(h->segments.n + 1, sizeof(*ages));
	uint64_t fine_age = MIN(FINE_AGE, limits.max_age_ns / 7 * 2), total;
	int r = ages ? age_segments(h, limits, running, ages) : -ENOMEM, first = 0;

	if (r < 0)
		return r;

	FOR_EACH(name, h->temporaries)
		(void)unlinkat(h->dir_fd, *name, 0);

	FOR_EACH(s, h->segments) {
		r = ages[s - h->segments.items] > limits.max_age_ns ? discard(s) : 0;
		first = first ?: r;
	}

	total = total_room(h);
	FOR_EACH(s, h->segments) {
		if (s->room == 0 || !can_coarsen(h, s, running) ||
		    (ages[s - h->segments.items] <= fine_age && total <= limits.max_bytes))
			continue;

		total -= s->room;
		r = coarsen(h, s);
		first = first ?: r;
		total += s->room;
	}

	FOR_EACH(s, h->segments) {
		if (total <= limits.max_bytes || s == list_last(h->segments))
			break;

		total -= s->room;
		r = discard(s);
		first = first ?: r;
	}

	return first;
}
