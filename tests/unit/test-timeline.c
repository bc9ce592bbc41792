/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/off-cpu-abi.h"
#include "records.h"
#include "model/unit-starts.h"

#define CGROUP 7

static void put_sleep(OffCpuHeader header, uint64_t user_frame)
{
	struct {
		uint64_t length;
		OffCpuHeader header;
		uint64_t frames[2];
	} item = { 100, header, { KERNEL_TEXT + 4, user_frame } };

	item.header.n_kernel = item.header.n_user = 1;
	item.header.cgroup = CGROUP;
	put_record(NOTE_OFF_CPU, 0, &item, sizeof(item), "");
}

static const UnitTimes *times_of(const State *state, const char *unit, Phase phase)
{
	struct UnitTimesKey key = { pool_add(&state->profile->strings, unit), phase };

	return table_find(&state->timeline.units, &key);
}

static State *state_in_userspace(void)
{
	State *state = new_state();

	status = (PmuStatus){ .phase = PHASE_USERSPACE, .phase_end = { 100, 200 } };
	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ CGROUP }, 8, "/system.slice/a.service");
	put_exec(5, "/a", 0x1000);
	return state;
}

TEST(a_sleep_is_cut_at_the_end_of_a_phase)
{
	CLEANUP(state_freep) State *state = state_in_userspace();

	put_sleep((OffCpuHeader){ .start = 170, .end = 250, .running = 9, .waiting = 4, .pid = 5 },
		  0x1010);
	apply(state);

	assert_int_equal(times_of(state, "a.service", PHASE_INITRD)->blocked, 30);
	assert_int_equal(times_of(state, "a.service", PHASE_INITRD)->running, 9);
	assert_int_equal(times_of(state, "a.service", PHASE_INITRD)->waiting, 4);
	assert_int_equal(times_of(state, "a.service", PHASE_USERSPACE)->blocked, 50);
	assert_int_equal(last_entry(state).weight, 50);
	assert_string_equal(stack_text(state->profile, last_entry(state)), "/a+0x10;[kernel]+0x4");
	assert_int_equal(state->off_cpu.samples, 1);
	assert_int_equal(state->off_cpu.position, 100);
}

TEST(a_sleep_on_a_cpu_that_cannot_exist_is_malformed)
{
	CLEANUP(state_freep) State *state = state_in_userspace();

	put_sleep((OffCpuHeader){ .start = 210, .end = 250, .cpu = N_CPUS }, 0);
	apply(state);

	assert_int_equal(state->progress.malformed, 1);
	assert_int_equal(state->profile->n_cpus, 0);
	assert_int_equal(state->off_cpu.position, 100);
}

TEST(each_task_is_in_its_own_initcall_also_after_a_restart)
{
	CLEANUP(state_freep) State *state = new_state();
	CLEANUP(timeline_clear) Timeline next;
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader in;

	timeline_init(&next);
	for (uint32_t i = 0; i < 4; i++)
		assert_ok(timeline_start_initcall(&state->timeline, &(Initcall){ .tid = i % 3 }));
	timeline_finish_initcall(&state->timeline, 1, 0, 0);
	timeline_encode(&state->timeline, &bytes);
	in = reader_of(bytes.data, bytes.size);
	assert_ok(timeline_decode(&next, &in, state->profile));

	assert_int_equal(timeline_initcall(&next, 0)->state, INITCALL_ABANDONED);
	assert_int_equal(timeline_find_open(&next, 0), 4);
	assert_int_equal(timeline_find_open(&next, 1), 0);
	assert_int_equal(timeline_find_open(&next, 2), 3);
}

TEST(a_task_that_runs_across_the_end_of_a_phase_has_time_in_both)
{
	CLEANUP(state_freep) State *state = state_in_userspace();

	put_sleep((OffCpuHeader){ .start = 230, .end = 230, .running = 100 }, 0);
	apply(state);

	assert_int_equal(times_of(state, "a.service", PHASE_INITRD)->running, 70);
	assert_int_equal(times_of(state, "a.service", PHASE_USERSPACE)->running, 30);
}

TEST(a_task_that_outlives_its_cgroup_keeps_its_unit_through_a_fold)
{
	CLEANUP(state_freep) State *state = state_in_userspace();

	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ CGROUP }, 8, "");
	put_sleep((OffCpuHeader){ .start = 250, .end = 250, .running = 9 }, 0);
	state->max_string_bytes = 0;
	apply(state);

	assert_int_equal(times_of(state, "a.service", PHASE_USERSPACE)->running, 9);
	assert_int_equal(state->off_cpu.samples, 0);
}

TEST(initcalls_of_two_tasks_overlap_and_one_whose_end_was_lost_has_none)
{
	CLEANUP(timeline_clear) Timeline t;

	timeline_init(&t);
	assert_ok(timeline_start_initcall(&t, &(Initcall){ .tid = 1 }));
	assert_ok(timeline_start_initcall(&t, &(Initcall){ .tid = 2 }));
	assert_int_equal(timeline_find_open(&t, 1), 1);
	assert_ok(timeline_start_initcall(&t, &(Initcall){ .tid = 1, .start = 5 }));

	/* The clock can stand at 0 for the first ones. */
	timeline_finish_initcall(&t, 2, 0, -ENODEV);
	timeline_finish_initcall(&t, 1, 8, 0);

	assert_int_equal(timeline_initcall(&t, 0)->state, INITCALL_ABANDONED);
	assert_int_equal(timeline_initcall(&t, 1)->state, INITCALL_RETURNED);
	assert_int_equal(timeline_initcall(&t, 1)->result, -ENODEV);
	assert_int_equal(timeline_initcall(&t, 2)->end, 8);
	assert_int_equal(timeline_find_open(&t, 1), 0);
}

static int decode(const char *text, Buffer *again)
{
	CLEANUP(freep) char *copy = strdup(text);
	CLEANUP(units_clear) Units units;
	int r;

	units_init(&units);
	r = units_decode(&units, copy);
	units_encode(&units, again);
	return r;
}

TEST(the_initramfs_units_of_version_1_read_and_damaged_ones_do_not)
{
	static const char text[] = "pevd-units 1\n"
				   "6673004000 0 0 pevd-units.service\n"
				   "5954639000 6049958000 1 sysroot.mount\n";
	CLEANUP(buffer_clear) Buffer again = {};

	assert_ok(decode(text, &again));
	assert_string_equal((const char *)again.data, text);

	assert_int_equal(decode("pevd-units 2\n", &again), -EPROTONOSUPPORT);
	assert_int_equal(decode("pevd-units 1\n5 6 1 cut.serv", &again), -EBADMSG);
	assert_int_equal(decode("pevd-units 1\n6 5 1 backwards.service\n", &again), -EBADMSG);
	assert_int_equal(decode("pevd-units 1\n5 -6 1 a.service\n", &again), -EBADMSG);
}

/* The boot has finished at 300, and a soft reboot begins at `start`. */
static void put_soft_reboot(uint32_t number, uint64_t start)
{
	status = (PmuStatus){ .phase = PHASE_RUNTIME, .phase_end = { 100, 200, 300 } };
	put_note(NOTE_SOFT_REBOOT, (Note){ .subject = number, .value = start });
}

static uint64_t weight_of(const Profile *p, uint16_t event, Phase phase)
{
	uint64_t weight = 0;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);

		weight += entry.key.event == event && entry.key.phase == phase ? entry.weight : 0;
	}

	return weight;
}

TEST(a_soft_reboot_has_only_its_part_of_a_sleep_and_the_runtime_phase_all_of_it)
{
	CLEANUP(state_freep) State *state = state_in_userspace();

	put_sleep((OffCpuHeader){ .start = 210, .end = 250, .running = 3, .pid = 5 }, 0x1010);
	apply(state);
	put_soft_reboot(1, 1000);
	put_note(NOTE_SOFT_REBOOT_END, (Note){ .value = 2000 });
	put_sleep((OffCpuHeader){ .start = 900, .end = 2500, .running = 50, .pid = 5 }, 0x1010);
	put_sleep((OffCpuHeader){ .start = 1020, .end = 1030, .running = 50, .pid = 5 }, 0x1010);
	put_sleep((OffCpuHeader){ .start = 2010, .end = 2020, .running = 15, .pid = 5 }, 0x1010);
	apply(state);

	assert_int_equal(times_of(state, "a.service", PHASE_USERSPACE)->blocked, 1000 + 10);
	assert_int_equal(times_of(state, "a.service", PHASE_USERSPACE)->running, 20 + 5);
	assert_int_equal(weight_of(state->profile, OFF_CPU_EVENT_ID, PHASE_USERSPACE), 40);
	assert_int_equal(weight_of(state->profile, OFF_CPU_EVENT_ID, PHASE_RUNTIME),
			 1600 + 10 + 10);

	assert_ok(soft_span_extract(&state->soft_reboot, state->profile, &state->timeline));
	assert_int_equal(weight_of(state->profile, OFF_CPU_EVENT_ID, PHASE_USERSPACE), 1000 + 10);
	assert_int_equal(weight_of(state->profile, OFF_CPU_EVENT_ID, PHASE_RUNTIME), 0);
}

/* There are more of them than tags, and the last one's entries are folded long after it. */
static void assert_only_the_last_is_extracted(uint32_t fold_every)
{
	CLEANUP(state_freep) State *state = new_state();
	const uint32_t n = 600;

	for (uint32_t number = 1; number <= n; number++) {
		uint64_t start = number * (10 * NSEC_PER_SEC);

		put_soft_reboot(number, start);
		put_note(NOTE_SOFT_REBOOT_END, (Note){ .value = start + NSEC_PER_SEC });
		put_hit((Hit){ .time = start + 1, .weight = number });
		put_hit((Hit){ .time = start + 2 * NSEC_PER_SEC, .weight = 1000 });
		apply(state);
		if (number % fold_every != 0)
			continue;

		state->limits.full = (FoldBudget){};
		assert_ok(state_trim(state, start + (number == n ? 120 * NSEC_PER_MINUTE : 0)));
		state->limits = fold_default_limits;
	}

	assert_int_equal(weight_of(state->profile, CLOCK, PHASE_RUNTIME),
			 n * (n + 1) / 2 + n * 1000);
	assert_ok(soft_span_extract(&state->soft_reboot, state->profile, &state->timeline));
	assert_int_equal(weight_of(state->profile, CLOCK, PHASE_USERSPACE), n);
}

TEST(a_soft_reboot_has_no_samples_of_an_earlier_one)
{
	assert_only_the_last_is_extracted(UINT32_MAX);
	assert_only_the_last_is_extracted(100);
	assert_only_the_last_is_extracted(600);
}
