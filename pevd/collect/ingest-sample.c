/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

#include "kernel/rings.h"

/* The ID of the root of the default hierarchy. */
#define ROOT_CGROUP 1

/* A return address can lie past the end of a function whose last call does not return. */
static uint64_t frame_address(Frames frames, size_t i)
{
	return frames.addresses[i] - (i > 0);
}

/* The frames that follow `context` in the sample's chain. */
static Frames frames_of(const Sample *sample, uint64_t context)
{
	size_t first = 0, end;

	while (first < sample->n_chain) {
		uint64_t word = sample->chain[first++];

		if (word == context)
			break;
		/* The rest is read from the user's stack, which can hold what looks like a marker. */
		if (word == PERF_CONTEXT_USER)
			return (Frames){};
	}
	for (end = first; end < sample->n_chain && sample->chain[end] < PERF_CONTEXT_MAX;)
		end++;

	return (Frames){ sample->chain + first, end - first };
}

static int add_frame_in(Profile *profile, int caller, const Region *region, uint64_t address)
{
	return profile_add_frame(profile, caller, region->object,
				 address - region->start + region->offset);
}

static int add_user_frames(State *state, uint32_t pid, uint64_t time, Frames frames)
{
	bool blind = time < state->progress.blind_until;
	const Space *space = blind ? NULL : processes_find(&state->processes, pid);
	int stack = STACK_ROOT;
	size_t n = 0;

	/* Without frame pointers the chain goes on into whatever the stack holds. */
	while (space && n < frames.n && space_find(space, frame_address(frames, n)))
		n++;
	if (n == 0 && frames.n > 0)
		return profile_add_frame(state->profile, STACK_ROOT, OBJECT_UNKNOWN, 0);

	while (n-- > 0 && stack >= 0) {
		const Region *region = space_find(space, frame_address(frames, n));
		Object *object = profile_object(state->profile, region->object);

		if (object->pid == 0) {
			object->pid = pid;
			state->has_new_files = true;
		}
		stack = add_frame_in(state->profile, stack, region, frame_address(frames, n));
	}

	return stack;
}

static int add_kernel_frames(State *state, int stack, Frames frames)
{
	for (size_t i = frames.n; i-- > 0 && stack >= 0;) {
		uint64_t address = frame_address(frames, i);
		const Region *region = space_find(&state->kernel, address);

		stack = region ? add_frame_in(state->profile, stack, region, address) :
				 profile_add_frame(state->profile, stack, OBJECT_KERNEL, address);
	}

	return stack;
}

int ingest_stack(State *state, uint32_t pid, uint64_t time, Frames user, Frames kernel)
{
	if (user.n + kernel.n == 0)
		return profile_add_frame(state->profile, STACK_ROOT, OBJECT_UNKNOWN, 0);

	return add_kernel_frames(state, add_user_frames(state, pid, time, user), kernel);
}

static int add_stack(const Ingest *in, const Sample *sample)
{
	Frames user = {}, kernel = {}, leaf = { &sample->ip, 1 };

	if (sample->n_chain > 0) {
		user = frames_of(sample, PERF_CONTEXT_USER);
		kernel = frames_of(sample, PERF_CONTEXT_KERNEL);
	}

	if (user.n + kernel.n == 0) {
		switch (in->item.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) {
		case PERF_RECORD_MISC_KERNEL:
			kernel = leaf;
			break;
		case PERF_RECORD_MISC_USER:
			user = leaf;
			break;
		default: /* in a virtual machine's guest */
			break;
		}
	}

	return ingest_stack(in->state, sample->pid, sample->time, user, kernel);
}

uint32_t ingest_unit(const State *state, uint64_t cgroup_id)
{
	const Cgroup *cgroup = table_find(&state->cgroups, &cgroup_id);

	if (cgroup)
		return cgroup->unit;

	return cgroup_id <= ROOT_CGROUP ? STRING_NONE : STRING_UNKNOWN;
}

Phase ingest_phase(const Ingest *in, uint64_t time)
{
	Phase phase = PHASE_KERNEL;

	while (phase < in->batch.phase && time >= in->batch.phase_end[phase])
		phase++;

	return phase;
}

int ingest_sample(const Ingest *in)
{
	State *state = in->state;
	Tally *tally = state_tally(state, record_sample_event(in->body));
	struct EntryKey key;
	uint64_t boottime;
	Sample sample;
	int stack, task;

	if (!tally || in->item.ring == NO_RING ||
	    record_parse_sample(in->body, tally->event->sample_type, &sample) < 0)
		return -EBADMSG;

	stack = add_stack(in, &sample);
	task = pool_add(&state->profile->strings, sample.comm);
	if (stack < 0 || task < 0)
		return -ENOMEM;

	boottime = ingest_boottime(in, sample.time);
	key = (struct EntryKey){
		.address = sample.address,
		.stack = stack,
		.task = task,
		.unit = ingest_unit(state, sample.cgroup),
		.minute = profile_minute(boottime),
		.event = tally->event->id,
		.cpu = in->item.ring < OWN_RING ? ring_cpu(in->item.ring) :
						  in->item.ring - OWN_RING,
		.phase = ingest_phase(in, sample.time),
	};
	if (!pmu_event_is_recorded(tally->event))
		key.initcall = timeline_find_open(&state->timeline, sample.tid);
	if (key.initcall && streq(tally->event->name, PMU_CLOCK_EVENT))
		timeline_initcall(&state->timeline, key.initcall - 1)->running += sample.weight;

	if (profile_add_entry(state->profile, &key, sample.weight, 1) < 0)
		return -ENOMEM;

	tally->fields[TALLY_SAMPLES]++;
	if (!pmu_event_is_recorded(tally->event))
		return 0;

	return ingest_initcall(state, tally->event, &sample, &key) ?:
		       rare_log_add(&tally->log, boottime, key.cpu, sample.raw, sample.raw_size);
}
