// SPDX-License-Identifier: GPL-2.0
#include <sys/mman.h>

#include "collect/checkpoint.h"
#include "records.h"

#define MODULES UINT64_C(0xffffffffc0000000)

static void assert_stack(State *state, Hit hit, const char *expected)
{
	/* An entry of its own. */
	static uint64_t minute;

	hit.time = hit.time ?: ++minute * NSEC_PER_MINUTE;
	put_hit(hit);
	apply(state);
	assert_string_equal(stack_text(state->profile, last_entry(state)), expected);
}

static void put_bpf(const char *name, uint16_t flags)
{
	KsymbolRecord symbol = { .start = MODULES, .size = 0x100, .flags = flags };

	put_record(PERF_RECORD_KSYMBOL, 0, &symbol, sizeof(symbol), name);
}

static void put_module(const char *name, uint32_t prot)
{
	MmapRecord map = { .start = MODULES, .size = 0x100, .prot = prot };

	put_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_KERNEL | PERF_RECORD_MISC_MMAP_BUILD_ID,
		   &map, sizeof(map), name);
}

TEST(a_reused_kernel_address_has_the_name_of_its_moment)
{
	CLEANUP(state_freep) State *state = new_state();
	const Hit hit = { .ip = MODULES + 8 };

	put_bpf("bpf_prog_a", 0);
	assert_stack(state, hit, "bpf_prog_a+0x8");
	put_bpf("bpf_prog_a", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
	assert_stack(state, hit, "[kernel]+0x3f000008");
	put_module("[loop.init]", PROT_EXEC);
	assert_stack(state, hit, "loop+0x8");
	assert_int_equal(profile_object(state->profile, state->profile->objects.n - 1)->key.kind,
			 OBJECT_MODULE_INIT);
	put_module("[loop.init]", PROT_NONE);
	assert_stack(state, hit, "[kernel]+0x3f000008");
	put_bpf("bpf_prog_b", 0);
	assert_stack(state, hit, "bpf_prog_b+0x8");
	assert_string_equal(stack_text(state->profile, profile_entry(state->profile, 0)),
			    "bpf_prog_a+0x8");
}

TEST(a_stack_runs_from_user_to_kernel_and_stops_at_the_first_stray_frame)
{
	CLEANUP(state_freep) State *state = new_state();

	put_exec(5, "/a", 0x1000);
	assert_stack(state,
		     (Hit){ .pid = 5,
			    .chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x20,
				       PERF_CONTEXT_USER, 0x1030, 0x2000, 0x9999, 0x1050 } },
		     "/a+0xfff;/a+0x30;[kernel]+0x1f;[kernel]+0x10");
}

TEST(a_user_stack_cannot_pose_as_kernel_frames)
{
	CLEANUP(state_freep) State *state = new_state();

	put_exec(5, "/a", 0x1000);
	assert_stack(
		state,
		(Hit){ .pid = 5,
		       .chain = { PERF_CONTEXT_USER, 0x1030, PERF_CONTEXT_KERNEL, KERNEL_TEXT } },
		"/a+0x30");
}

TEST(callers_that_were_seen_before_follow_their_mappings_and_a_fold)
{
	CLEANUP(state_freep) State *state = new_state();
	Hit hit = { .pid = 5,
		    .comm = "first",
		    .chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT, MODULES + 9, PERF_CONTEXT_USER,
			       0x1030 } };

	put_exec(5, "/a", 0x1000);
	put_exec(6, "/c", 0x1000);
	assert_stack(state, hit, "/a+0x30;[kernel]+0x3f000008;[kernel]+0x0");
	hit.chain[1]++;
	assert_stack(state, hit, "/a+0x30;[kernel]+0x3f000008;[kernel]+0x1");
	put_bpf("bpf_prog_a", 0);
	assert_stack(state, hit, "/a+0x30;bpf_prog_a+0x8;[kernel]+0x1");
	put_exec(5, "/b", 0x1000);
	assert_stack(state, hit, "/b+0x30;bpf_prog_a+0x8;[kernel]+0x1");
	hit.pid = 6;
	assert_stack(state, hit, "/c+0x30;bpf_prog_a+0x8;[kernel]+0x1");

	/* This one drops every stack and moves every string. */
	state->limits = (FoldLimits){};
	assert_ok(state_trim(state, 0));
	state->limits = fold_default_limits;
	assert_stack(state, hit, "/c+0x30;bpf_prog_a+0x8;[kernel]+0x1");
	assert_string_equal(profile_string(state->profile, last_entry(state).key.task), "first");
}

TEST(frames_follow_a_pid_through_fork_exec_and_exit)
{
	CLEANUP(state_freep) State *state = new_state();
	const TaskRecord task = { .pid = 6, .tid = 6, .parent_pid = 5, .parent_tid = 5 };
	const Hit hit = { .pid = 6, .ip = 0x1008 };

	put_exec(5, "/a", 0x1000);
	put_record(PERF_RECORD_FORK, 0, &task, sizeof(task), "");
	put_record(PERF_RECORD_COMM, 0, &(CommRecord){ 6, 6 }, sizeof(CommRecord), "renamed");
	assert_stack(state, hit, "/a+0x8");
	put_exec(6, "/b", 0x1000);
	assert_stack(state, hit, "/b+0x8");
	put_record(PERF_RECORD_EXIT, 0, &task, sizeof(task), "");
	assert_stack(state, hit, "[unknown]+0x0");
}

TEST(the_unit_is_the_first_part_of_the_cgroup_path_below_the_slices)
{
	static const char *const cases[][2] = {
		{ "/system.slice/a.service", "a.service" },
		{ "/init.scope", "init.scope" },
		{ "/user.slice/user-0.slice/user@0.service/app.slice/b.service", "user@0.service" },
		{ "/system.slice/_cpu.service/child", "cpu.service" },
		{ "/system.slice", "[none]" },
		{ "/docker/c.scope", "[none]" },
		{ "", "[unknown]" },
	};
	CLEANUP(state_freep) State *state = new_state();

	/* An hour on, the boot's record no longer needs the cgroups that are removed. */
	status.time += 3600 * NSEC_PER_SEC;
	for (size_t i = 0; i < ELEMENTSOF(cases); i++) {
		put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), cases[i][0]);
		put_hit((Hit){ .cgroup = 9, .ip = KERNEL_TEXT + i });
		apply(state);
		assert_string_equal(profile_string(state->profile, last_entry(state).key.unit),
				    cases[i][1]);
	}
}

TEST(a_cgroup_that_is_removed_soon_after_the_boot_keeps_its_unit)
{
	CLEANUP(state_freep) State *state = new_state();

	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), "/a.service");
	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), "");
	put_hit((Hit){ .cgroup = 9, .ip = KERNEL_TEXT });
	apply(state);
	assert_string_equal(profile_string(state->profile, last_entry(state).key.unit),
			    "a.service");
}

TEST(user_frames_are_unknown_from_a_loss_of_side_band_until_the_rescan)
{
	CLEANUP(state_freep) State *state = new_state();
	const uint64_t rescanned = 1000 * NSEC_PER_MINUTE;

	put_note(NOTE_SIDE_BAND_LOST, (Note){ .subject = RING_SAMPLES, .value = 1 });
	put_exec(5, "/a", 0x1000);
	assert_stack(state, (Hit){ .pid = 5, .ip = 0x1008 }, "[unknown]+0x0");

	put_note(NOTE_RESCAN, (Note){ .value = rescanned });
	put_exec(5, "/b", 0x1000);
	assert_stack(state, (Hit){ .pid = 5, .ip = 0x1008, .time = rescanned - 1 },
		     "[unknown]+0x0");
	assert_stack(state, (Hit){ .pid = 5, .ip = 0x1008, .time = rescanned }, "/b+0x8");
}

TEST(a_sample_belongs_to_the_phase_of_its_own_time)
{
	static const Phase expected[] = { PHASE_KERNEL, PHASE_INITRD, PHASE_USERSPACE,
					  PHASE_USERSPACE };
	CLEANUP(state_freep) State *state = new_state();

	status = (PmuStatus){ .phase = PHASE_USERSPACE, .phase_end = { 1, 2 } };
	for (uint64_t time = 0; time < ELEMENTSOF(expected); time++) {
		put_hit((Hit){ .time = time, .ip = KERNEL_TEXT + time });
		apply(state);
		assert_int_equal(last_entry(state).key.phase, expected[time]);
	}
}

TEST(a_rare_hit_is_logged_with_its_cpu_and_boottime)
{
	CLEANUP(state_freep) State *state = new_state();
	Reader walk;
	RareHit hit;

	status.time = 1000;
	status.boottime = 5000;
	put_hit((Hit){ OOM, .time = 900, .cpu = 1, .pid = 42, .comm = "sixteen_letters_" });
	apply(state);

	walk = rare_log_walk(&state->tallies[OOM - 1].log);
	assert_true(rare_log_next(&walk, &hit));
	assert_int_equal(hit.time, 4900);
	assert_int_equal(hit.cpu, 1);
	assert_int_equal(reader_u32(&hit.raw), 42);
	assert_string_equal(profile_string(state->profile, last_entry(state).key.task),
			    "sixteen_letters_");
}

TEST(a_burst_drops_the_oldest_rare_hits_and_says_how_many)
{
	CLEANUP(rare_log_clear) RareLog log = {};
	uint64_t next;
	RareHit hit;

	for (uint64_t i = 0; i < 50000; i++) {
		assert_ok(rare_log_add(&log, i, 0, "odd", i % 4));
		assert_in_range(log.items.size, 0, RARE_LOG_MAX_BYTES + 64);
	}

	next = log.first;
	assert_in_range(next, 1, 47000);
	for (Reader walk = rare_log_walk(&log); rare_log_next(&walk, &hit); next++) {
		assert_int_equal(hit.sequence, next);
		assert_int_equal(hit.time, next);
		assert_int_equal(hit.raw.left, next % 4);
	}
	assert_int_equal(next, 50000);
}

TEST(malformed_records_are_counted_and_the_rest_applied)
{
	CLEANUP(state_freep) State *state = new_state();

	put_hit((Hit){ .event = N_EVENTS + 1 });
	put_record(PERF_RECORD_MMAP2, 0, "", 0, "short");
	put_module("no brackets", PROT_EXEC);
	put_note(NOTE_SEEK, (Note){ .subject = N_CPUS * N_RING_KINDS });
	put_note(NOTE_TALLY, (Note){ .subject = CLOCK, .field = N_TALLY_FIELDS });
	put_hit((Hit){ .weight = -UINT64_C(3000000) });
	put_hit((Hit){});
	apply(state);

	assert_int_equal(state->progress.malformed, 6);
	assert_true(state->progress.unsettled);
	assert_int_equal(samples_of(state, CLOCK), 1);
}

TEST(a_damaged_batch_is_applied_or_refused_without_harm)
{
	for (int round = 0; round < 3000; round++) {
		CLEANUP(state_freep) State *state = new_state();
		int r;

		put_exec(5, "/a", 0x1000);
		put_module("[loop]", PROT_EXEC);
		put_bpf("bpf_prog_a", 0);
		put_hit((Hit){ .pid = 5, .chain = { PERF_CONTEXT_USER, 0x1008, 0x1010 } });
		put_hit((Hit){ .event = OOM });
		put_note(NOTE_TALLY, (Note){ .subject = CLOCK });
		for (int i = 0; i < 4; i++)
			pending.data[random_below(pending.size)] = random_below(256);

		r = state_apply(state, pending.data, pending.size);
		assert_true(r == 0 || r == -EBADMSG);
		pending.size = 0;
	}
}

#define BUILD_A "aa00000000000000000000000000000000000000"
#define BUILD_B "bb00000000000000000000000000000000000000"

/* Two user frames of process 5, at 0x1030 and below it at 0x1051. The first has this place. */
static void assert_placed(State *state, SamplerPlace leaf, const char *expected)
{
	static uint64_t n;
	struct {
		SampledItem item;
		SamplerHeader header;
		uint64_t frames[2];
		SamplerPlace place;
	} sample = {
		{ { ++n, 77 }, SAMPLER_RARE, CLOCK },
		{ .time = n * NSEC_PER_MINUTE, .weight = 1, .pid = 5, .n_user = 2, .n_places = 1 },
		{ 0x1030, 0x1051 },
		leaf,
	};

	put_record(NOTE_SAMPLE, 0, &sample, sizeof(sample), "");
	apply(state);
	assert_string_equal(stack_text(state->profile, last_entry(state)), expected);
	assert_memory_equal(&state->sampled[SAMPLER_RARE], &sample.item.next,
			    sizeof(SampledPosition));
}

static SamplerPlace place(uint8_t build, uint64_t offset)
{
	return (SamplerPlace){ SAMPLER_PLACE_VALID, { build }, offset };
}

TEST(a_sample_goes_by_its_place_where_the_mappings_are_unknown_or_out_of_date)
{
	CLEANUP(state_freep) State *state = new_state();
	const MmapRecord map = {
		.pid = 5, .start = 0x1000, .size = 0x1000, .build_id_size = 20, .build_id = { 0xaa }
	};
	const SamplerPlace none = {};

	put_exec(5, "/a", 0x1000);
	put_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, &map,
		   sizeof(map), "/a");
	assert_placed(state, place(0xaa, 0x30), "/a+0x50;/a+0x30");
	assert_placed(state, none, "/a+0x50;/a+0x30");
	assert_false(state->has_pathless_files);

	assert_placed(state, place(0xbb, 0x30), BUILD_B "+0x30");
	assert_placed(state, place(0xaa, 0x2030), BUILD_A "+0x2030");
	assert_true(state->has_pathless_files);

	put_note(NOTE_GAP, (Note){ .subject = true });
	assert_placed(state, place(0xaa, 0x30), BUILD_A "+0x30");
	assert_placed(state, place(0xaa, -8), "[unknown]+0x0");
	assert_placed(state, none, "[unknown]+0x0");
}

static void put_fork_of(uint32_t parent, uint32_t pid)
{
	const TaskRecord task = {
		.pid = pid, .tid = pid, .parent_pid = parent, .parent_tid = parent
	};

	put_record(PERF_RECORD_FORK, 0, &task, sizeof(task), "");
}

static void put_comm(uint32_t pid, uint16_t misc, const char *name)
{
	put_record(PERF_RECORD_COMM, misc, &(CommRecord){ pid, pid }, sizeof(CommRecord), name);
}

static void assert_nine_is_shown_as(State *state, uint32_t pid, const char *expected)
{
	/* An entry of its own. */
	static uint64_t ip = KERNEL_TEXT;

	put_hit((Hit){ .pid = pid, .comm = "9", .ip = ++ip });
	apply(state);
	assert_string_equal(profile_string(state->profile, last_entry(state).key.task), expected);
}

TEST(systemds_executor_has_its_name_and_the_program_that_it_runs_keeps_a_number)
{
	CLEANUP(state_freep) State *state = new_state();
	CLEANUP(state_freep) State *restored = new_state();
	CLEANUP(buffer_clear) Buffer saved = {};
	Reader reader;

	put_exec(1, "/usr/lib/systemd/systemd", 0x1000);
	put_fork_of(1, 5);
	put_comm(5, PERF_RECORD_MISC_COMM_EXEC, "9");
	assert_nine_is_shown_as(state, 5, "systemd-executor");

	state_encode(state, &saved);
	reader = reader_of(saved.data, saved.size);
	assert_ok(state_decode(restored, &reader, CHECKPOINT_VERSION));
	assert_nine_is_shown_as(restored, 5, "systemd-executor");

	put_comm(5, 0, "(9)");
	put_comm(5, PERF_RECORD_MISC_COMM_EXEC, "9");
	assert_nine_is_shown_as(state, 5, "9");
}

TEST(a_program_called_by_a_number_keeps_it_under_a_systemd_without_an_executor)
{
	CLEANUP(state_freep) State *state = new_state();

	put_exec(1, "/usr/lib/systemd/systemd", 0x1000);
	put_fork_of(1, 5);
	put_comm(5, 0, "(9)");
	put_comm(5, PERF_RECORD_MISC_COMM_EXEC, "9");
	assert_nine_is_shown_as(state, 5, "9");
	assert_nine_is_shown_as(state, 77, "9");
}

TEST(a_process_that_a_rescan_finds_in_a_boot_was_the_executor_unless_it_is_still_a_number)
{
	CLEANUP(state_freep) State *state = new_state();
	const PmuStatus before = status;

	status.phase = PHASE_USERSPACE;
	put_note(NOTE_PROCESS, (Note){ .subject = 5, .field = true, .value = 2 });
	put_note(NOTE_PROCESS, (Note){ .subject = 7, .value = 1 });
	assert_nine_is_shown_as(state, 5, "systemd-executor");
	assert_nine_is_shown_as(state, 7, "9");

	put_hit((Hit){ .pid = 5, .tid = 6, .comm = "12" });
	apply(state);
	assert_string_equal(profile_string(state->profile, last_entry(state).key.task), "12");

	status = before;
	assert_nine_is_shown_as(state, 5, "9");
}

TEST(an_executor_whose_start_was_missed_is_known_by_its_file)
{
	CLEANUP(state_freep) State *state = new_state();

	put_exec(5, "/usr/lib/systemd/systemd-executor (deleted)", 0x1000);
	assert_nine_is_shown_as(state, 5, "systemd-executor");
	put_exec(6, "/usr/lib/systemd/systemd", 0x1000);
	assert_nine_is_shown_as(state, 6, "systemd-executor");
}
