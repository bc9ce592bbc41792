/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/recover.h"

#include "model/cgroup.h"
#include "record/sampled.h"

/* An older hit may lie before a suspend, for which the records' clock stands still. */
#define RECORDED_SPAN_NS (600 * NSEC_PER_SEC)
/* Of one CPU's stack, as text. */
#define MAX_STACK_SIZE 4096
#define MAX_COUNTS 500000

static int64_t time_of(const Replay *r, uint64_t time)
{
	return (int64_t)time - r->flight->last_offset;
}

static int64_t reach_of(const Replay *r, const FlightArea *area)
{
	return time_of(r, flight_reach(r->flight, area));
}

static const FlightRecord *newest_of(const FlightArea *area)
{
	return area->records.n > 0 ? *list_last(area->records) : NULL;
}

/* A task can give itself an empty name. */
static const char *task_text(Arena *arena, const char comm[PMU_COMM_SIZE])
{
	return comm[0] ? arena_escape(arena, FLIGHT_COMM(comm)) : "[unknown]";
}

static const char *stack_text(Replay *r, uint32_t stack, Arena *arena)
{
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(arena_clear) Arena names = {};

	for (; stack != STACK_ROOT; stack = profile_frame(r->profile, stack).caller) {
		bool is_cut = text.size > MAX_STACK_SIZE;

		buffer_printf(&text, "%s%s", text.size > 0 ? ";" : "",
			      is_cut ? CUT_FRAME_NAME : replay_frame_name(r, stack, &names));
		if (is_cut)
			break;
	}

	arena->error = arena->error ?: text.error ?: names.error;
	return arena->error ? NULL : arena_copy(arena, (const char *)text.data);
}

static void describe_task(Replay *r, const FlightTask *task, LastCpu *cpu, Arena *arena)
{
	const Cgroup *cgroup = TABLE_FIND(&r->cgroups, Cgroup, &task->cgroup);
	uint32_t initcall = timeline_find_open(&r->timeline, task->tid);

	cpu->task = task_text(arena, task->comm);
	cpu->pid = task->pid;
	cpu->tid = task->tid;
	if (cgroup && cgroup->unit >= N_FIXED_STRINGS)
		cpu->unit = arena_escape(arena, profile_string(r->profile, cgroup->unit));
	if (initcall)
		cpu->initcall = replay_initcall_name(
			r, timeline_initcall(&r->timeline, initcall - 1), arena);
}

/* A sample that is later than the switch knows best what the task is called, and where it is. */
static void find_task(Replay *r, const FlightLane *lane, LastCpu *cpu, Arena *arena)
{
	bool has_panicked = r->panic.record && r->panic.record->cpu == lane->cpu;
	Sampled sampled = has_panicked ? r->panic : r->newest[lane - r->flight->lanes.items];
	const FlightRecord *switched = lane->task.damaged ? NULL : newest_of(&lane->task);
	const FlightTask *task = switched ? flight_body(switched) : NULL;
	const FlightTask *seen = sampled.record ? flight_body(sampled.record) : NULL;

	if (task && (!has_panicked || task->tid == seen->tid))
		cpu->task_since = time_of(r, switched->time);
	if (has_panicked ||
	    (task && seen && seen->tid == task->tid && sampled.record->time >= switched->time))
		task = seen;
	if (!task)
		return;

	describe_task(r, task, cpu, arena);
	if (seen && seen->tid == task->tid && (task == seen || task->tid != 0)) {
		cpu->stack = stack_text(r, sampled.stack, arena);
		cpu->stack_time = time_of(r, sampled.record->time);
	}
}

static void add_cpu(Replay *r, const FlightLane *lane, Boot *boot)
{
	const FlightArea *signs[] = { &lane->task, &lane->wakes, &lane->clock, &lane->samples };
	Arena *arena = &boot->arenas[PART_LAST];
	LastCpu cpu = {
		.cpu = lane->cpu,
		.pid = UNKNOWN,
		.tid = UNKNOWN,
		.task_since = UNKNOWN,
		.stack_time = UNKNOWN,
		.clock_since = reach_of(r, &lane->clock),
		.samples_since = reach_of(r, &lane->samples),
		.wakes_since = reach_of(r, &lane->wakes),
	};

	find_task(r, lane, &cpu, arena);
	cpu.time = cpu.stack_time;
	for (size_t i = 0; i < ELEMENTSOF(signs); i++)
		if (newest_of(signs[i]))
			cpu.time = MAX(cpu.time, time_of(r, newest_of(signs[i])->time));

	list_add(arena, &boot->last.cpus, cpu);
	boot->death.samples_since =
		MAX(boot->death.samples_since, MAX(cpu.clock_since, cpu.samples_since));
}

static void add_counts(const Replay *r, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_LAST];

	FOR_EACH(event, r->flight->events) {
		const char *name = arena_escape(arena, event->is.name);

		if (boot->last.counts.n + r->flight->lanes.n > MAX_COUNTS)
			return;

		FOR_EACH(lane, r->flight->lanes) {
			const FlightRecord *record = flight_last_counts(lane, event);
			const FlightCount *count = flight_count(record, event);

			if (count)
				list_add(arena, &boot->last.counts,
					 { name, lane->cpu, time_of(r, record->time),
					   (int64_t)count->value,
					   event->is.sample_type ? (int64_t)count->lost :
								   UNKNOWN });
		}
	}
}

static int compare_wakes(const void *a, const void *b)
{
	const LastWake *x = a, *y = b;

	return COMPARE(x->time, y->time) ?: COMPARE(x->cpu, y->cpu);
}

static void add_wakes(const Replay *r, const FlightLane *lane, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_LAST];

	FOR_EACH(record, lane->wakes.records) {
		const FlightWake *from = flight_body(*record);
		LastWake wake = {
			.time = time_of(r, (*record)->time),
			.cpu = lane->cpu,
			.tid = from->tid,
			.task = task_text(arena, from->comm),
			.waker_tid = UNKNOWN,
			.in_interrupt = (*record)->detail,
		};

		if (!wake.in_interrupt) {
			wake.waker_tid = from->waker_tid;
			wake.waker = task_text(arena, from->waker_comm);
		}
		list_add(arena, &boot->last.wakes, wake);
	}
}

static int compare_hits(const void *a, const void *b)
{
	return COMPARE(((const BootHit *)a)->time, ((const BootHit *)b)->time);
}

static void add_hits(const Replay *r, Boot *boot)
{
	uint64_t end = r->flight->end, since = MAX(r->hits.since, end - MIN(end, RECORDED_SPAN_NS));
	Arena *arena = &boot->arenas[PART_LAST];

	boot->death.recorded_since = time_of(r, since);
	FOR_EACH(hit, r->hits.list)
		if ((uint64_t)hit->is.time >= since)
			list_add(arena, &boot->last.recorded,
				 flight_hit_copy(hit, r->flight->last_offset, arena));
	list_sort(boot->last.recorded, compare_hits);
}

/* Each begins with its priority, as in "<6>". */
static void add_lines(const char *text, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_LAST];
	char copy[FLIGHT_MAX_RECORD], *rest = NULL;

	snprintf(copy, sizeof(copy), "%s", text);
	for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
		const char *end = line[0] == '<' ? line + 1 + strspn(line + 1, "0123456789") : line;
		const char *start = end > line && end[0] == '>' ? end + 1 : line;

		if (start[0])
			list_add(arena, &boot->last.log, arena_escape(arena, start));
	}
}

static void add_panic(const Flight *f, Boot *boot)
{
	for (size_t i = f->panic.records.n; i-- > 0;) {
		const FlightRecord *record = f->panic.records.items[i];
		Reader in = flight_rest(record, 0);

		boot->death.cpu = record->cpu;
		if (record->type == FLIGHT_LOG)
			add_lines(flight_read_string(&in), boot);
		if (record->type == FLIGHT_MESSAGE)
			boot->death.message =
				arena_escape(&boot->arenas[PART_SUMMARY], flight_read_string(&in));
	}
}

int flight_add_death(Replay *r, Boot *boot)
{
	const Flight *f = r->flight;

	boot->stopped = f->stopped ?: boot->stopped;
	boot->last = (BootLast){};
	boot->death = DEATH_NONE;
	boot->death.is_known = true;
	boot->death.time = time_of(r, f->end);
	boot->death.phase = f->lanes.n > 0 ? phase_name(f->phase) : NULL;
	boot->death.damaged = (int64_t)f->damaged;
	if (f->state) {
		boot->death.unread = f->unread;
		boot->death.cpus_missed = f->state->cpus_missed;
		boot->death.modules_missed = f->state->modules_missed;
	}

	FOR_EACH(lane, f->lanes) {
		add_cpu(r, lane, boot);
		add_wakes(r, lane, boot);
	}
	list_sort(boot->last.wakes, compare_wakes);
	add_counts(r, boot);
	add_hits(r, boot);
	add_panic(f, boot);

	return boot_add_last_samples(boot, r->profile, r->queries.items, r->queries.n, &r->frames) ?:
		       boot_error(boot);
}
