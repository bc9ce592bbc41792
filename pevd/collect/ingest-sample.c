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

/* Those from `*next` up to the chain's next marker, at which it leaves `*next`. */
static Frames take_frames(const Sample *sample, size_t *next)
{
	size_t first = *next, end = first;

	while (end < sample->n_chain && sample->chain[end] < PERF_CONTEXT_MAX)
		end++;

	*next = end;
	return (Frames){ sample->chain + first, end - first };
}

static void split_chain(const Sample *sample, Frames *user, Frames *kernel)
{
	for (size_t next = 0; next < sample->n_chain;) {
		uint64_t marker = sample->chain[next++];
		Frames frames = take_frames(sample, &next);

		if (marker == PERF_CONTEXT_KERNEL && !kernel->addresses)
			*kernel = frames;
		/* The rest is read from the user's stack, which can hold what looks like a marker. */
		if (marker == PERF_CONTEXT_USER) {
			*user = frames;
			return;
		}
	}
}

static bool holds(const Region *region, uint64_t address)
{
	return address - region->start < region->end - region->start;
}

/* Without frame pointers the chain goes on into whatever the stack holds. */
static size_t count_mapped(const Space *space, Frames frames)
{
	const Region *region = space && frames.n > 0 ? space_find(space, frames.addresses[0]) :
						       NULL;
	size_t n = 1;

	if (!region)
		return 0;

	for (; n < frames.n; n++) {
		if (!holds(region, frame_address(frames, n)))
			region = space_find(space, frame_address(frames, n));
		if (!region)
			break;
	}

	return n;
}

static int add_user_frames(State *state, uint32_t pid, uint64_t time, Frames frames)
{
	bool blind = time < state->progress.blind_until;
	const Space *space = blind ? NULL : processes_find(&state->processes, pid);
	size_t n = count_mapped(space, frames);
	Profile *profile = state->profile;
	int stack = STACK_ROOT;
	Region region = {};

	if (n == 0 && frames.n > 0)
		return profile_add_frame(profile, STACK_ROOT, OBJECT_UNKNOWN, 0);

	while (n-- > 0 && stack >= 0) {
		uint64_t address = frame_address(frames, n);

		/* Most calls stay within their file. */
		if (!holds(&region, address)) {
			region = *space_find(space, address);
			if (profile_object(profile, region.object)->pid == 0) {
				profile_object(profile, region.object)->pid = pid;
				state->has_new_files = true;
			}
		}
		stack = profile_add_frame(profile, stack, region.object,
					  address - region.start + region.offset);
	}

	return stack;
}

static int add_kernel_frames(State *state, int stack, Frames frames)
{
	size_t n_regions = space_size(&state->kernel);
	Region all = {};

	/* The kernel's own text lies outside this span, and needs no search. */
	if (n_regions > 0)
		all = (Region){ .start = space_at(&state->kernel, 0)->start,
				.end = space_at(&state->kernel, n_regions - 1)->end };

	for (size_t i = frames.n; i-- > 0 && stack >= 0;) {
		uint64_t address = frame_address(frames, i);
		const Region *region = holds(&all, address) ? space_find(&state->kernel, address) :
							      NULL;

		stack = profile_add_frame(
			state->profile, stack, region ? region->object : OBJECT_KERNEL,
			region ? address - region->start + region->offset : address);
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

	split_chain(sample, &user, &kernel);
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
