// SPDX-License-Identifier: GPL-2.0

/*
 * A busy machine's samples, through rings, the collector and its checkpoint, over a fake kernel.
 *
 * It runs 12 services of 3 tasks each, which move freely among the CPUs. Each service has 65,536
 * call paths of up to 25 frames, and 4,096 functions with 16 hot instructions each. Services and
 * paths are drawn by Zipf's law.
 */

#include <fcntl.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <sys/prctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "fake-kernel.h"
#include "model/query.h"
#include "records.h"

#define RING_SIZE (16 << 10)
#define HZ 19
#define TEXT 0x400000
#define N_SERVICES 12
#define N_PATHS 65536
#define N_FUNCTIONS 4096
#define WATCHED_CPU 1

typedef struct Machine {
	uint32_t n_busy;
	uint32_t n_paths; /* of each service */
	bool flat; /* every path is as likely as any other, and no two stacks share a frame */
	Collector *collector;
	int dir_fd;

	/* What was written, by minute. */
	struct Truth {
		uint64_t all, on_cpu, in_unit;
	} truth[PROFILE_RECENT_MINUTES + 2];
	size_t most_heap, most_checkpoint;
	size_t resident_at_boot;
} Machine;

static void restart(Machine *m)
{
	collector_free(m->collector);
	assert_ok(collector_new(&fake.sources, m->dir_fd, (uint8_t[16]){}, &m->collector));
}

static void publish(uint32_t cpu, Buffer *record)
{
	assert_ok(fake_publish(cpu, RING_SAMPLES, record));
	record->size = 0;
}

/* The most that this process has had resident. */
static size_t peak_resident(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *line;

	assert_ok(file_read(AT_FDCWD, "/proc/self/status", &text));
	line = strstr((const char *)text.data, "VmHWM:");
	return line ? strtoul(line + strlen("VmHWM:"), NULL, 10) << 10 : 0;
}

static void start_services(Machine *m)
{
	CLEANUP(buffer_clear) Buffer record = {};

	for (uint32_t i = 0; i < N_SERVICES; i++) {
		MmapRecord map = { .pid = 100 + i, .start = TEXT, .size = 1 << 30, .inode = 7 + i };
		char name[32];

		snprintf(name, sizeof(name), "/s%u.service", i);
		record_put(&record, PERF_RECORD_CGROUP, &(uint64_t){ 100 + i }, 8, name, 0);
		record_put(&record, PERF_RECORD_FORK, &(TaskRecord){ .pid = map.pid },
			   sizeof(TaskRecord), "", 0);
		record_put(&record, PERF_RECORD_MMAP2, &map, sizeof(map), name, 0);
	}
	publish(0, &record);
}

static void boot(Machine *m, uint32_t n_possible)
{
	/* As the daemon does. */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	assert_ok(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));

	assert_ok(fake_boot(&(PmuStatus){ .n_cpus = n_possible,
					  .ring_size = { RING_SIZE },
					  .phase = PHASE_RUNTIME },
			    events, N_EVENTS));
	m->dir_fd = scratch_dir();
	restart(m);
	start_services(m);
	assert_ok(collector_drain(m->collector));
	m->resident_at_boot = peak_resident();
}

static void machine_clear(Machine *m)
{
	unlinkat(m->dir_fd, CHECKPOINT_FILE, 0);
	collector_free(m->collector);
}

/* Below n, and k about as often as 1 / (k + 1). */
static uint32_t zipf(uint32_t n)
{
	return (uint32_t)pow(n + 1, random_below(1 << 24) / (double)(1 << 24)) - 1;
}

/* The paths are a tree in which every third frame has four callees. */
static void make_chain(const Machine *m, uint64_t *chain)
{
	uint32_t path = m->flat ? random_below(m->n_paths) : zipf(m->n_paths);

	*chain++ = PERF_CONTEXT_USER;
	*chain++ = TEXT + hash_mix(1, path) % N_FUNCTIONS * 256 + random_below(16);
	for (uint32_t node = path + 1; node > 0; node = (node - 1) / 4)
		for (int i = 0; i < 3; i++)
			*chain++ = TEXT + 1 + (m->flat ? random_below(1 << 29) : node * 4 + i);
}

static void sample(Machine *m, uint32_t cpu, Buffer *record)
{
	struct Truth *truth = &m->truth[profile_minute(fake.sources.status.time)];
	uint32_t service = zipf(N_SERVICES);
	Hit hit = {
		.time = fake.sources.status.time,
		.ip = TEXT,
		.pid = 100 + service,
		.cgroup = 100 + service,
		.comm = (char[]){ 'a' + service, '0' + random_below(3), 0 },
	};

	make_chain(m, hit.chain);
	write_hit(record, &hit);
	publish(cpu, record);
	truth->all++;
	truth->on_cpu += cpu == WATCHED_CPU;
	truth->in_unit += service == 3;
}

typedef struct Answer {
	uint64_t weight, folded; /* the second as `top` has it: without even a leaf */
	uint64_t whole;
} Answer;

static uint32_t first_minute_of(uint32_t minutes)
{
	uint64_t span = minutes * NSEC_PER_MINUTE;

	return span < fake.sources.status.time ? profile_minute(fake.sources.status.time - span) :
						 0;
}

static Answer ask(const Machine *m, uint32_t minutes, int cpu, const char *unit)
{
	const Profile *p = m->collector->state->profile;
	Query query = query_of_event(CLOCK);
	Answer answer = {};

	query.first_minute = first_minute_of(minutes);
	query.cpu = cpu;
	query.unit = unit;
	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);
		Frame leaf = profile_frame(p, entry.key.stack);

		if (!query_matches(&query, p, &entry))
			continue;

		answer.weight += entry.weight;
		if (leaf.object == OBJECT_FOLDED)
			answer.folded += entry.weight;
		else if (profile_frame(p, leaf.caller).object != OBJECT_FOLDED)
			answer.whole += entry.weight;
	}

	return answer;
}

static double percent(uint64_t part, Answer answer)
{
	return 100.0 * (double)part / (double)answer.weight;
}

/* The worst that any minute's end has shown, in percent. */
typedef struct Outcome {
	double folded, folded_on_cpu, not_whole; /* of the last 5 minutes */
	double folded_in_hour; /* at the end */
} Outcome;

static void judge_minute(const Machine *m, Outcome *worst)
{
	Answer all = ask(m, 5, -1, ""), on_cpu = ask(m, 5, WATCHED_CPU, "");

	worst->folded = MAX(worst->folded, percent(all.folded, all));
	worst->not_whole = MAX(worst->not_whole, 100 - percent(all.whole, all));
	worst->folded_on_cpu = MAX(worst->folded_on_cpu, percent(on_cpu.folded, on_cpu));
}

static Outcome run(Machine *m, uint32_t minutes)
{
	CLEANUP(buffer_clear) Buffer record = {};
	uint64_t start = clock_now(CLOCK_PROCESS_CPUTIME_ID);
	Outcome outcome = {};
	Answer hour;

	for (uint64_t tick = 1; tick <= minutes * 60 * HZ; tick++) {
		struct mallinfo2 heap;

		fake.sources.status.time = fake.sources.status.boottime =
			tick * NSEC_PER_SEC / HZ - 1;
		for (uint32_t cpu = 0; cpu < m->n_busy; cpu++)
			sample(m, cpu, &record);
		if (tick % HZ != 0)
			continue;

		assert_ok(collector_drain(m->collector));
		heap = mallinfo2();
		m->most_heap = MAX(m->most_heap, heap.uordblks + heap.hblkhd);
		m->most_checkpoint = MAX(m->most_checkpoint, m->collector->checkpoint.size);
		if (tick % (60 * HZ) == 0)
			judge_minute(m, &outcome);
		if (tick == minutes * 59 * HZ)
			restart(m);
	}

	assert_int_equal(m->collector->commit_error, 0);
	hour = ask(m, 60, -1, "");
	outcome.folded_in_hour = percent(hour.folded, hour);
	print_message(
		"%u CPUs. Last 5 min: %.0f%% folded, %.0f%% on one CPU, %.0f%% not whole. All: %.0f%% folded. "
		"Heap %.1f MiB, resident %.1f MiB more at the peak, checkpoint %.1f MiB, %.1f s\n",
		m->n_busy, outcome.folded, outcome.folded_on_cpu, outcome.not_whole,
		outcome.folded_in_hour, (double)m->most_heap / (1 << 20),
		(double)(peak_resident() - m->resident_at_boot) / (1 << 20),
		(double)m->most_checkpoint / (1 << 20),
		(double)(clock_now(CLOCK_PROCESS_CPUTIME_ID) - start) / NSEC_PER_SEC);
	return outcome;
}

/* However far the stacks are folded, no filter loses a sample or finds one twice. */
static void assert_totals(const Machine *m, uint32_t minutes)
{
	struct Truth sum = {};

	for (uint32_t minute = first_minute_of(minutes); minute < ELEMENTSOF(m->truth); minute++) {
		sum.all += m->truth[minute].all;
		sum.on_cpu += m->truth[minute].on_cpu;
		sum.in_unit += m->truth[minute].in_unit;
	}

	assert_int_equal(ask(m, minutes, -1, "").weight, sum.all);
	assert_int_equal(ask(m, minutes, WATCHED_CPU, "").weight, sum.on_cpu);
	assert_int_equal(ask(m, minutes, -1, "s3.service").weight, sum.in_unit);
}

TEST(the_last_5_minutes_of_an_hour_on_64_cpus_are_mostly_named)
{
	CLEANUP(machine_clear) Machine m = { .n_busy = 64, .n_paths = N_PATHS };
	Outcome outcome;

	boot(&m, 64);
	outcome = run(&m, 60);
	assert_true(outcome.folded < 35 && outcome.folded_on_cpu < 45);
	assert_totals(&m, 5);
	assert_totals(&m, 60);
	assert_in_range(m.most_heap, 0, 48 << 20);
}

TEST(so_are_they_if_no_two_stacks_share_a_frame)
{
	CLEANUP(machine_clear) Machine m = { .n_busy = 16, .n_paths = N_PATHS, .flat = true };

	boot(&m, 16);
	assert_true(run(&m, 8).folded < 50);
	assert_totals(&m, 5);
}

TEST(four_cpus_get_no_more_memory_however_many_could_be_added)
{
	CLEANUP(machine_clear) Machine m = { .n_busy = 4, .n_paths = N_PATHS };

	boot(&m, 256);
	assert_true(run(&m, 60).folded < 45);
	assert_totals(&m, 5);
	assert_in_range(m.most_heap, 0, 7 << 20);
}

/* The daemon has about 4.4 MiB resident beside this. The hour includes folds, new images and a restart. */
TEST(two_cpus_never_take_more_than_5_5_mib)
{
	CLEANUP(machine_clear) Machine m = { .n_busy = 2, .n_paths = N_PATHS };

	boot(&m, 2);
	run(&m, 60);
	assert_totals(&m, 5);
	assert_true(m.most_checkpoint > 8 << 20);
	assert_in_range(peak_resident() - m.resident_at_boot, 1 << 20, 5632 << 10);
}
