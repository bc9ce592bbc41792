/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/reading.h"

#include <fcntl.h>

#include "base/file.h"

#define FILE_NAME "summary"
/* Over five times what the task names of a full profile take, if each is escaped throughout. */
#define MAX_FILE_SIZE (64 << 20)

static const PmuEvent *event_at(const Core *core, uint32_t i)
{
	return core->collector->state->tallies[i].event;
}

static int name_events(const Core *core, Reading *out)
{
	int r = reading_init(out, core->collector->state->n_tallies);

	for (uint32_t i = 0; i < out->n; i++)
		out->events[i].name = event_at(core, i)->name;
	return r;
}

int reading_take(const Core *core, Reading *out)
{
	int r = name_events(core, out) ?: sources_update(core->sources);

	if (r < 0)
		return r;

	/* All the counts first, so that they are of the moment that the time is. */
	out->time = core->sources->status.boottime;
	for (uint32_t i = 0; i < out->n; i++) {
		const Tally *tally = &core->collector->state->tallies[i];
		PmuCount total;

		r = sources_read_counts(core->sources, tally->event, &total);
		if (r < 0)
			return r;

		out->events[i].count = total.value;
		out->events[i].samples = tally->fields[TALLY_SAMPLES];
		out->events[i].lost = collector_lost(core->collector, tally->event, &total);
	}

	for (uint32_t i = 0; i < out->n && r == 0; i++) {
		const Profile *profile = core->collector->state->profile;
		const PmuEvent *event = event_at(core, i);
		Query all = query_of_event(event->id);

		/* A rare event has entries of its own, and its task is seldom its cause. */
		if (out->events[i].samples > 0 && !(event->flags & PMU_EVENT_RARE))
			r = ranking_add_tasks(&out->events[i].tasks, profile, event->id) ?:
				    ranking_add_profile(&out->events[i].units, profile, &all,
							RANK_BY_UNIT);
	}

	return r;
}

int reading_save(const Core *core, const Reading *reading)
{
	/* The core's is an O_PATH descriptor, which cannot be synced. */
	CLEANUP(closep) int dir_fd = openat(core->dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(buffer_clear) Buffer out = {};

	if (dir_fd < 0)
		return negative_errno();

	reading_encode(reading, core->boot_id.bytes, &out);
	return out.error ?: file_replace_at(dir_fd, FILE_NAME, out.data, out.size);
}

int reading_load(const Core *core, Reading *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int r = file_read_at_most(core->dir_fd, FILE_NAME, MAX_FILE_SIZE, &file);

	if (r == 0)
		r = name_events(core, out);
	if (r == 0)
		r = reading_decode(out, core->boot_id.bytes, reader_of(file.data, file.size));
	if (r < 0)
		return r == -ESTALE ? -ENOENT : r;

	return out->time > core->sources->status.boottime ? -EBADMSG : 0;
}

const EventReading *reading_event(const Reading *reading, uint32_t i)
{
	static const EventReading nothing;

	return i < reading->n ? &reading->events[i] : &nothing;
}

/*
 * Folding the profile can move some of a task's or a unit's old weight to "[folded]". Its rise is then too
 * small, or below zero, but never too large.
 */
int reading_rank_rises(const EventReading *then, const EventReading *now, RankBy by, Ranking *out)
{
	const Ranking *before = by == RANK_BY_UNIT ? &then->units : &then->tasks;
	const Ranking *after = by == RANK_BY_UNIT ? &now->units : &now->tasks;
	/* With fewer samples than before, the profile has been lost and begun again. */
	uint32_t n_before = now->samples < then->samples ? 0 : ranking_size(before);
	CLEANUP(ranking_clear) Ranking changes = {};
	int r = 0;

	ranking_init(&changes);
	for (uint32_t i = 0; i < ranking_size(after) && r == 0; i++)
		r = ranking_add(&changes, ranking_name(after, i), ranking_weight(after, i));
	for (uint32_t i = 0; i < n_before && r == 0; i++)
		r = ranking_add(&changes, ranking_name(before, i), -ranking_weight(before, i));

	for (uint32_t i = 0; i < ranking_size(&changes) && r == 0; i++)
		if ((int64_t)ranking_weight(&changes, i) > 0)
			r = ranking_add(out, ranking_name(&changes, i),
					ranking_weight(&changes, i));

	ranking_sort(out);
	return r;
}
