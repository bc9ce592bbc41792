/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/state.h"

#define SPARE_STRING_BYTES (512 << 10)
#define CROWDED_STRING_BYTES ((size_t)STATE_MAX_STRING_BYTES / 4 * 3)

int state_add_events(State *state, const PmuEvent *events, uint32_t n_events)
{
	for (const PmuEvent *event = events; event < events + n_events; event++) {
		if (event->id > STATE_MAX_EVENTS)
			return -EPROTO;
		if (event->id != 0)
			state->tallies[event->id - 1].event = event;
		state->n_tallies = MAX(state->n_tallies, event->id);
	}

	for (uint32_t i = 0; i < state->n_tallies; i++)
		if (!state->tallies[i].event)
			return -EPROTO;

	return 0;
}

int state_new(const PmuEvent *events, uint32_t n_events, uint32_t n_cpus, State **out)
{
	CLEANUP(state_freep) State *state = calloc(1, sizeof(*state));
	int r;

	if (!state)
		return -ENOMEM;

	processes_init(&state->processes);
	memo_init(&state->memo);
	timeline_init(&state->timeline);
	state->cgroups = TABLE_OF(Cgroup);
	state->limits = fold_default_limits;
	state->max_string_bytes = SPARE_STRING_BYTES;
	state->n_rings = n_cpus * N_RING_KINDS;

	state->positions = calloc(state->n_rings, sizeof(*state->positions));
	state->tallies = calloc(STATE_MAX_EVENTS, sizeof(*state->tallies));
	if (!state->positions || !state->tallies)
		return -ENOMEM;

	r = state_add_events(state, events, n_events) ?: profile_new(&state->profile);
	if (r < 0)
		return r;

	*out = TAKE_PTR(state);
	return 0;
}

State *state_free(State *state)
{
	if (!state)
		return NULL;

	for (uint32_t i = 0; i < state->n_tallies; i++)
		rare_log_clear(&state->tallies[i].log);
	profile_free(state->profile);
	processes_clear(&state->processes);
	space_clear(&state->kernel);
	table_clear(&state->cgroups);
	memo_clear(&state->memo);
	timeline_clear(&state->timeline);
	free(state->tallies);
	free(state->positions);
	free(state);
	return NULL;
}

static int move_objects(Space *space, Profile *to, const Profile *from)
{
	for (size_t i = 0; i < space_size(space); i++) {
		int object = profile_copy_object(to, from, space_at(space, i)->object);

		if (object < 0)
			return object;
		space_at(space, i)->object = object;
	}

	return 0;
}

/* Make all that refers to the state's profile refer to `to`. */
static int move_names(State *state, Profile *to)
{
	int r = timeline_move_names(&state->timeline, to, state->profile) ?:
			move_objects(&state->kernel, to, state->profile);

	for (uint32_t i = 0; i < state->processes.table.n && r >= 0; i++) {
		Process *process = table_at(&state->processes.table, i);

		r = move_objects(&process->space, to, state->profile);
	}

	for (uint32_t i = 0; i < state->cgroups.n && r >= 0; i++) {
		Cgroup *cgroup = table_at(&state->cgroups, i);

		r = profile_copy_string(to, state->profile, cgroup->unit);
		cgroup->unit = r;
	}

	return r;
}

static void allow_more_strings(State *state)
{
	size_t size = state->profile->strings.bytes.size;

	state->max_string_bytes = 2 * size + SPARE_STRING_BYTES;
	if (size + SPARE_STRING_BYTES < CROWDED_STRING_BYTES)
		state->max_string_bytes = MIN(state->max_string_bytes, CROWDED_STRING_BYTES);
}

static bool strings_are_due(const State *state, uint64_t boottime)
{
	size_t size = state->profile->strings.bytes.size;

	/* Where the last trim could not bring them down, some may have fallen out of use since. */
	return size > state->max_string_bytes ||
	       (size > CROWDED_STRING_BYTES && boottime > state->trimmed + NSEC_PER_MINUTE);
}

/* A fold forgets in which minute the older entries were, as all are after a long suspend. */
static uint32_t fold_minute(const State *state, uint64_t boottime)
{
	return state->unstored_minute == 0 ? profile_minute(boottime) :
					     MIN(profile_minute(boottime),
						 state->unstored_minute + PROFILE_RECENT_MINUTES);
}

int state_trim(State *state, uint64_t boottime)
{
	CLEANUP(profile_freep) Profile *smaller = NULL;
	int r;

	if (!fold_is_due(state->profile, &state->limits) && !strings_are_due(state, boottime))
		return 0;

	if (state->profile->strings.bytes.size > CROWDED_STRING_BYTES) {
		r = processes_limit_names(&state->processes, state->profile,
					  STATE_MAX_STRING_BYTES / 2);
		if (r < 0)
			return r;
	}

	/* First, so that its memory serves the fold. */
	memo_clear(&state->memo);
	r = fold_profile(state->profile, &state->limits, fold_minute(state, boottime), &state->soft_reboot, &smaller) ?:
		    move_names(state, smaller);
	if (r < 0)
		return r;

	profile_free(state->profile);
	state->profile = TAKE_PTR(smaller);
	state->trimmed = boottime;
	state->n_trims++;
	allow_more_strings(state);
	return 0;
}

void state_encode(const State *state, Buffer *out)
{
	buffer_put_u64(out, state->n_rings);
	buffer_put_u64(out, state->n_tallies);
	buffer_put(out, state->positions, state->n_rings * sizeof(*state->positions));
	buffer_put(out, &state->progress, sizeof(state->progress));

	for (uint32_t i = 0; i < state->n_tallies; i++) {
		buffer_put(out, state->tallies[i].fields, sizeof(state->tallies[i].fields));
		rare_log_encode(&state->tallies[i].log, out);
	}

	profile_encode(state->profile, out);
	processes_encode(&state->processes, out);
	space_encode(&state->kernel, out);
	table_encode(&state->cgroups, out);

	buffer_put(out, &state->off_cpu, sizeof(state->off_cpu));
	timeline_encode(&state->timeline, out);

	buffer_put_u64(out, state_side_band_dropped(state));
	buffer_put(out, state->sampled, sizeof(state->sampled));
	buffer_put(out, &state->stacks, sizeof(state->stacks));
	buffer_put(out, &state->soft_reboot, sizeof(state->soft_reboot));
}

int state_decode(State *state, Reader *in, int version)
{
	uint64_t n_rings = reader_u64(in), n_tallies = reader_u64(in);
	int r = 0;

	if (n_rings != state->n_rings || n_tallies > state->n_tallies)
		return -EBADMSG;

	reader_get(in, state->positions, state->n_rings * sizeof(*state->positions));
	reader_get(in, &state->progress, sizeof(state->progress));

	for (uint32_t i = 0; i < n_tallies && r >= 0; i++) {
		reader_get(in, state->tallies[i].fields, sizeof(state->tallies[i].fields));
		r = rare_log_decode(&state->tallies[i].log, in);
	}

	state->profile = profile_free(state->profile);
	r = r									       ?:
		    profile_decode(in, &state->profile)				       ?:
		    processes_decode(&state->processes, in, state->profile->objects.n) ?:
		    space_decode(&state->kernel, in, state->profile->objects.n)	       ?:
		    table_decode(&state->cgroups, in);
	if (r == 0) {
		reader_get(in, &state->off_cpu, sizeof(state->off_cpu));
		r = timeline_decode(&state->timeline, in, state->profile);
	}
	if (r != 0)
		return r;

	if (version >= 4) {
		state->n_dropped = reader_u64(in);
		reader_get(in, state->sampled, sizeof(state->sampled));
	}
	if (version >= 5)
		reader_get(in, &state->stacks, sizeof(state->stacks));
	if (version >= 6)
		reader_get(in, &state->soft_reboot, sizeof(state->soft_reboot));
	if (in->error)
		return in->error;

	for (uint32_t i = 0; i < state->cgroups.n; i++)
		if (((Cgroup *)table_at(&state->cgroups, i))->unit >=
		    pool_size(&state->profile->strings))
			return -EBADMSG;

	allow_more_strings(state);
	state->has_new_files = state->has_pathless_files = true;
	return 0;
}
