/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/reading.h"

#include <fcntl.h>

#include "base/file.h"
#include "daemon/drain.h"

#define FILE_NAME "summary"
#define FILE_FORMAT "pevd-summary"
#define FILE_VERSION 1

static const PmuEvent *event_at(const Manager *m, uint32_t i)
{
	return m->collector->state->tallies[i].event;
}

void reading_clear(Reading *reading)
{
	for (uint32_t i = 0; i < reading->n; i++)
		ranking_clear(&reading->events[i].tasks);
	free(reading->events);
	*reading = (Reading){};
}

static int reading_init(const Manager *m, Reading *out)
{
	uint32_t n = m->collector->state->n_tallies;

	out->events = calloc(n + 1, sizeof(*out->events));
	if (!out->events)
		return -ENOMEM;

	while (out->n < n)
		ranking_init(&out->events[out->n++].tasks);
	return 0;
}

int reading_take(Manager *m, Reading *out)
{
	int r = drain_now(m) ?: reading_init(m, out) ?: sources_update(m->sources);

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

	buffer_put_string(&out, FILE_FORMAT);
	buffer_put_u64(&out, FILE_VERSION);
	buffer_put(&out, &m->boot_id, sizeof(m->boot_id));
	buffer_put_u64(&out, reading->time);

	for (uint32_t i = 0; i < reading->n; i++) {
		const EventReading *event = &reading->events[i];
		CLEANUP(buffer_clear) Buffer tasks = {};

		ranking_encode(&event->tasks, &tasks);
		if (tasks.error)
			return tasks.error;

		buffer_put_string(&out, event_at(m, i)->name);
		buffer_put_u64(&out, event->count);
		buffer_put_u64(&out, event->samples);
		buffer_put_u64(&out, event->lost);
		buffer_put_blob(&out, tasks.data, tasks.size);
	}

	return out.error ?: file_replace_at(dir_fd, FILE_NAME, out.data, out.size);
}

int reading_load(const Manager *m, Reading *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int r = file_read(m->dir_fd, FILE_NAME, &file) ?: reading_init(m, out);
	Reader in = reader_of(file.data, file.size);
	sd_id128_t boot_id;

	if (r < 0)
		return r;
	if (!streq(reader_string(&in), FILE_FORMAT) || reader_u64(&in) != FILE_VERSION)
		return -EBADMSG;

	reader_get(&in, &boot_id, sizeof(boot_id));
	out->time = reader_u64(&in);
	if (!in.error && !sd_id128_equal(boot_id, m->boot_id))
		return -ENOENT;

	/* Events may have been added since. */
	for (uint32_t i = 0; i < out->n && in.left > 0; i++) {
		EventReading *event = &out->events[i];
		Reader tasks;

		if (!streq(reader_string(&in), event_at(m, i)->name))
			return -EBADMSG;

		event->count = reader_u64(&in);
		event->samples = reader_u64(&in);
		event->lost = reader_u64(&in);
		tasks = reader_blob(&in);
		r = ranking_decode(&event->tasks, &tasks);
		if (r < 0)
			return r;
	}

	return in.error || in.left > 0 || out->time > m->sources->status.boottime ? -EBADMSG : 0;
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
