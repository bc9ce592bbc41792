/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/reading.h"

#include <fcntl.h>

#include "base/file.h"
#include "daemon/drain.h"

#define FILE_NAME "summary"
/* Over five times what the task names of a full profile take, if each is escaped throughout. */
#define MAX_FILE_SIZE (64 << 20)

static const PmuEvent *event_at(const Manager *m, uint32_t i)
{
	return m->collector->state->tallies[i].event;
}

static int name_events(const Manager *m, Reading *out)
{
	int r = reading_init(out, m->collector->state->n_tallies);

	for (uint32_t i = 0; i < out->n; i++)
		out->events[i].name = event_at(m, i)->name;
	return r;
}

int reading_take(Manager *m, Reading *out)
{
	int r = drain_now(m) ?: name_events(m, out) ?: sources_update(m->sources);

	if (r < 0)
		return r;

	/* All the counts first, so that they are of the moment that the time is. */
	out->time = m->sources->status.boottime;
	for (uint32_t i = 0; i < out->n; i++) {
		const Tally *tally = &m->collector->state->tallies[i];
		PmuCount total;

		r = sources_read_counts(m->sources, tally->event, &total);
		if (r < 0)
			return r;

		out->events[i].count = total.value;
		out->events[i].samples = tally->fields[TALLY_SAMPLES];
		out->events[i].lost = collector_lost(m->collector, tally->event, &total);
	}

	for (uint32_t i = 0; i < out->n && r == 0; i++) {
		const PmuEvent *event = event_at(m, i);

		/* A rare event has entries of its own, and its task is seldom its cause. */
		if (out->events[i].samples > 0 && !(event->flags & PMU_EVENT_RARE))
			r = ranking_add_tasks(&out->events[i].tasks, m->collector->state->profile,
					      event->id);
	}

	return r;
}

int reading_save(const Manager *m, const Reading *reading)
{
	/* The manager's is an O_PATH descriptor, which cannot be synced. */
	CLEANUP(closep) int dir_fd = openat(m->dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(buffer_clear) Buffer out = {};

	if (dir_fd < 0)
		return negative_errno();

	reading_encode(reading, m->boot_id.bytes, &out);
	return out.error ?: file_replace_at(dir_fd, FILE_NAME, out.data, out.size);
}

int reading_load(const Manager *m, Reading *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int r = file_read_at_most(m->dir_fd, FILE_NAME, MAX_FILE_SIZE, &file);

	if (r == 0)
		r = name_events(m, out);
	if (r == 0)
		r = reading_decode(out, m->boot_id.bytes, reader_of(file.data, file.size));
	if (r < 0)
		return r == -ESTALE ? -ENOENT : r;

	return out->time > m->sources->status.boottime ? -EBADMSG : 0;
}

const EventReading *reading_event(const Reading *reading, uint32_t i)
{
	static const EventReading nothing;

	return i < reading->n ? &reading->events[i] : &nothing;
}

/*
 * Folding the profile can move some of a task's old weight to "[folded]". Its rise is then too
 * small, or below zero, but never too large.
 */
int reading_rank_rises(const EventReading *then, const EventReading *now, Ranking *out)
{
	/* With fewer samples than before, the profile has been lost and begun again. */
	uint32_t n_before = now->samples < then->samples ? 0 : ranking_size(&then->tasks);
	CLEANUP(ranking_clear) Ranking changes = {};
	int r = 0;

	ranking_init(&changes);
	for (uint32_t i = 0; i < ranking_size(&now->tasks) && r == 0; i++)
		r = ranking_add(&changes, ranking_name(&now->tasks, i),
				ranking_weight(&now->tasks, i));
	for (uint32_t i = 0; i < n_before && r == 0; i++)
		r = ranking_add(&changes, ranking_name(&then->tasks, i),
				-ranking_weight(&then->tasks, i));

	for (uint32_t i = 0; i < ranking_size(&changes) && r == 0; i++)
		if ((int64_t)ranking_weight(&changes, i) > 0)
			r = ranking_add(out, ranking_name(&changes, i),
					ranking_weight(&changes, i));

	ranking_sort(out);
	return r;
}
