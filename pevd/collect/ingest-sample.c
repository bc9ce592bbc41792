/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

#include "kernel/rings.h"
#include "model/executor.h"

/* Two years of nanoseconds. More is a negative number, and would spoil every sum that it joins. */
#define MAX_WEIGHT (UINT64_C(1) << 56)

void ingest_split_chain(const Sample *sample, Frames *user, Frames *kernel)
{
	for (size_t next = 0; next < sample->n_chain;) {
		uint64_t marker = sample->chain[next++];
		size_t first = next;

		/* The rest is read from the user's stack, which can hold what looks like a marker. */
		if (marker == PERF_CONTEXT_USER) {
			*user = (Frames){ sample->chain + first, sample->n_chain - first };
			return;
		}

		while (next < sample->n_chain && sample->chain[next] < PERF_CONTEXT_MAX)
			next++;
		if (marker == PERF_CONTEXT_KERNEL && !kernel->addresses)
			*kernel = (Frames){ sample->chain + first, next - first };
	}
}

/*
 * On a stock kernel nothing is known of what a process ran between two daemons. During a boot, that is
 * when systemd starts the first units of the real root. A manager is called by a number only as the
 * executor, which can be the same file.
 */
static bool is_executor(const Ingest *in, uint32_t pid, uint64_t time)
{
	const Process *process = processes_get(&in->state->processes, pid);

	if (process && process->role != ROLE_FOUND)
		return process->role != ROLE_OTHER;

	return ingest_phase(in, time) != PHASE_RUNTIME || ingest_soft_reboot(in, time);
}

int ingest_task_name(const Ingest *in, uint32_t pid, uint32_t tid, uint64_t time, const char *comm)
{
	State *state = in->state;
	Memo *memo = &state->memo;

	if (could_name_executor(comm) && tid == pid && is_executor(in, pid, time))
		return pool_add(&state->profile->strings, EXECUTOR_NAME);

	if (memo->task < 0 || memcmp(memo->comm, comm, sizeof(memo->comm)) != 0) {
		memcpy(memo->comm, comm, sizeof(memo->comm));
		memo->task = pool_add(&state->profile->strings, comm);
	}

	return memo->task;
}

static int add_stack(const Ingest *in, const Sample *sample)
{
	Frames user = {}, kernel = {}, leaf = { &sample->ip, 1 };

	ingest_split_chain(sample, &user, &kernel);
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

	return ingest_stack(in, sample->pid, sample->time, user, kernel);
}

uint32_t ingest_unit(const State *state, uint64_t cgroup_id)
{
	const Cgroup *cgroup = TABLE_FIND(&state->cgroups, Cgroup, &cgroup_id);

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

static ALWAYS_INLINE int add_sample(const Ingest *in, Tally *tally, const Sample *sample,
				    uint32_t cpu, int stack)
{
	State *state = in->state;
	uint64_t boottime = ingest_boottime(in, sample->time);
	int task = ingest_task_name(in, sample->pid, sample->tid, sample->time, sample->comm);
	struct EntryKey key;

	if (stack < 0 || task < 0)
		return -ENOMEM;
	if (sample->weight > MAX_WEIGHT)
		return -EBADMSG;

	key = (struct EntryKey){
		.address = sample->address,
		.stack = stack,
		.task = task,
		.unit = ingest_unit(state, sample->cgroup),
		.minute = profile_minute(boottime),
		.event = tally->event->id,
		.cpu = cpu,
		.phase = ingest_phase(in, sample->time),
		.soft_reboot = ingest_soft_reboot(in, sample->time),
	};
	if (!pmu_event_is_recorded(tally->event))
		key.initcall = timeline_find_open(&state->timeline, sample->tid);
	if (key.initcall && streq(tally->event->name, PMU_CLOCK_EVENT))
		timeline_initcall(&state->timeline, key.initcall - 1)->running += sample->weight;

	if (profile_add_entry(state->profile, &key, sample->weight, 1) < 0)
		return -ENOMEM;

	tally->fields[TALLY_SAMPLES]++;
	if (!pmu_event_is_recorded(tally->event))
		return 0;

	return ingest_initcall(state, tally->event, sample, &key) ?:
		       rare_log_add(&tally->log, boottime, key.cpu, sample->raw, sample->raw_size);
}

int ingest_sample(const Ingest *in)
{
	Tally *tally = state_tally(in->state, record_sample_event(in->body));
	uint64_t ring = in->item.ring;
	Sample sample;

	if (!tally || ring == NO_RING ||
	    record_parse_sample(in->body, tally->event->sample_type, &sample) < 0)
		return -EBADMSG;

	return add_sample(in, tally, &sample, ring < OWN_RING ? ring_cpu(ring) : ring - OWN_RING,
			  add_stack(in, &sample));
}

int ingest_sampled(const Ingest *in)
{
	State *state = in->state;
	SamplerRecord record;
	SampledItem item;
	Sample sample;
	int r = sampled_parse(in->body, &item, &record, &sample);
	Tally *tally = state_tally(state, item.event);

	if (item.ring >= N_SAMPLED_RINGS)
		return -EBADMSG;

	state->sampled[item.ring] = item.next;
	if (item.event == 0)
		return r;
	if (r < 0 || !tally || record.header.cpu >= state->n_rings / N_RING_KINDS)
		return -EBADMSG;

	return add_sample(in, tally, &sample, record.header.cpu, ingest_sampled_stack(in, &record));
}
