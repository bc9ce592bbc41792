// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "collect/checkpoint.h"
#include "records.h"
#include "sources/ledger.h"

TEST(two_million_random_samples_stay_in_bounds_and_add_up)
{
	CLEANUP(state_freep) State *state = new_state();
	uint64_t weights[N_EVENTS + 1][PHASE_RUNTIME + 1] = {};
	uint64_t samples[N_EVENTS + 1][PHASE_RUNTIME + 1] = {};
	const uint64_t step = NSEC_PER_SEC / 200, per_phase = 100000;

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		status.phase_end[phase] = (phase + 1) * per_phase * step;

	for (uint64_t i = 0; i < 2000000; i++) {
		Phase phase = MIN(i / per_phase, PHASE_RUNTIME);
		/* One in four is unlike any other. */
		uint32_t variety = i % 4 ? 3 : 1 << 24;
		char comm[] = { 'a' + random_below(3), 1 + random_below(MIN(variety, 255)), 0 };
		Hit hit = {
			.event = CLOCK + random_below(2),
			.time = i * step,
			.address = random_below(variety),
			.weight = 1 + random_below(1000),
			.cpu = random_below(N_CPUS),
			.comm = comm,
			.chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT + random_below(3),
				   KERNEL_TEXT + random_below(variety) },
		};

		weights[hit.event][phase] += hit.weight;
		samples[hit.event][phase]++;
		status.time = status.boottime = hit.time;
		put_hit(hit);
		if (i % 500 == 499) {
			apply(state);
			assert_false(fold_is_due(state->profile, &fold_default_limits));
		}
	}

	for (uint32_t i = 0; i < state->profile->entries.n; i++) {
		Entry entry = profile_entry(state->profile, i);

		weights[entry.key.event][entry.key.phase] -= entry.weight;
		samples[entry.key.event][entry.key.phase] -= entry.samples;
	}
	for (int event = CLOCK; event <= N_EVENTS; event++)
		for (Phase phase = 0; phase <= PHASE_RUNTIME; phase++)
			assert_int_equal(weights[event][phase] | samples[event][phase], 0);
}

TEST(the_names_of_programs_that_were_never_sampled_do_not_pile_up)
{
	CLEANUP(state_freep) State *state = new_state();

	for (int i = 0; i < 200000; i++) {
		char path[32];

		snprintf(path, sizeof(path), "/tmp/build/conftest-%d", i);
		put_exec(1, path, 0x1000);
		apply(state);
		assert_in_range(state->profile->strings.bytes.size, 0, 1 << 20);
	}
}

static void assert_named(State *state, uint32_t pid, const char *stack)
{
	put_hit((Hit){ .pid = pid, .ip = 0x1010 });
	apply(state);
	assert_string_equal(stack_text(state->profile, last_entry(state)), stack);
}

/* As the next process finds it. */
static uint64_t stored_drops(const State *state)
{
	CLEANUP(state_freep) State *next = new_state();
	CLEANUP(buffer_clear) Buffer image = {};
	Reader in;

	state_encode(state, &image);
	in = reader_of(image.data, image.size);
	assert_ok(state_decode(next, &in, CHECKPOINT_VERSION));
	return state_side_band_dropped(next);
}

static void put_long_paths(State *state, bool one_batch)
{
	char path[PATH_MAX];

	for (uint32_t pid = 10; pid < 2 * STATE_MAX_STRING_BYTES / PATH_MAX; pid++) {
		snprintf(path, sizeof(path), "/%0*u", PATH_MAX - 2, pid);
		put_exec(pid, path, 0x1000);
		if (one_batch)
			continue;

		/* Sampled, so that the profile wants the name too. */
		put_hit((Hit){ .pid = pid, .ip = 0x1010 });
		apply(state);
		assert_in_range(state->profile->strings.bytes.size, 0, STATE_MAX_STRING_BYTES);
	}
}

TEST(long_paths_cost_only_their_own_processes_their_names)
{
	for (int one_batch = 0; one_batch < 2; one_batch++) {
		CLEANUP(state_freep) State *state = new_state();

		put_exec(1, "/bin/before", 0x1000);
		put_long_paths(state, one_batch);
		put_exec(2, "/bin/after", 0x1000);

		assert_named(state, 1, "/bin/before+0x10");
		assert_named(state, 2, "/bin/after+0x10");
		assert_in_range(state->profile->strings.bytes.size, 0, STATE_MAX_STRING_BYTES);
		assert_in_range(stored_drops(state), 4096, 8192);
	}
}

TEST(many_mappings_cost_only_their_own_processes_their_names)
{
	CLEANUP(state_freep) State *state = new_state();
	const uint32_t each = 4096, n = 2 * PROCESSES_MAX_REGIONS / each;

	put_exec(10, "/bin/hog", 0x1000);
	for (uint64_t i = 1; i < each; i++)
		put_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER,
			   &(MmapRecord){ .pid = 10, .start = 0x1000 + (i << 13), .size = 1 },
			   sizeof(MmapRecord), "//anon");
	for (uint32_t pid = 11; pid < 10 + n; pid++)
		put_record(PERF_RECORD_FORK, 0, &(TaskRecord){ .pid = pid, .parent_pid = 10 },
			   sizeof(TaskRecord), "");
	put_exec(1, "/bin/a", 0x1000);
	put_record(PERF_RECORD_FORK, 0, &(TaskRecord){ .pid = 2, .parent_pid = 1 },
		   sizeof(TaskRecord), "");

	assert_named(state, 2, "/bin/a+0x10");
	assert_int_equal(state->processes.n_regions, PROCESSES_MAX_REGIONS - each + 2);
	assert_int_equal(stored_drops(state), PROCESSES_MAX_REGIONS + each);
}

TEST(many_cgroups_cost_only_their_own_unit_its_name)
{
	CLEANUP(state_freep) State *state = new_state();
	const uint64_t n = 200000;

	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 2 }, sizeof(uint64_t), "/a.service");
	for (uint64_t id = 10; id < 10 + n; id++)
		put_record(PERF_RECORD_CGROUP, 0, &id, sizeof(id), "/user.slice/user@7.service/x");
	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 3 }, sizeof(uint64_t), "/b.service");

	for (uint64_t id = 2; id <= 3; id++) {
		put_hit((Hit){ .cgroup = id });
		apply(state);
		assert_string_equal(profile_string(state->profile, last_entry(state).key.unit),
				    id == 2 ? "a.service" : "b.service");
	}
	assert_in_range(state->cgroups.n, 0, 65536);
	assert_int_equal(state->cgroups.n + stored_drops(state), n + 2);
}

/* The share of a unit's samples that still have their callers. */
static double whole_share(const State *state, const char *unit)
{
	uint64_t all = 0, whole = 0;

	for (uint32_t i = 0; i < state->profile->entries.n; i++) {
		Entry entry = profile_entry(state->profile, i);

		if (!streq(profile_string(state->profile, entry.key.unit), unit))
			continue;

		all += entry.samples;
		whole += profile_stack_is_folded(state->profile, entry.key.stack) ? 0 :
										    entry.samples;
	}

	return (double)whole / (double)all;
}

TEST(one_units_flood_of_deep_stacks_leaves_the_others_theirs)
{
	CLEANUP(state_freep) State *state = new_state();

	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 8 }, sizeof(uint64_t), "/flood.service");
	put_record(PERF_RECORD_CGROUP, 0, &(uint64_t){ 9 }, sizeof(uint64_t), "/calm.service");
	for (uint32_t i = 0; i < 20000; i++) {
		Hit hit = { .cgroup = i % 20 ? 8 : 9, .chain = { PERF_CONTEXT_KERNEL } };

		for (size_t depth = 1; depth < (hit.cgroup == 8 ? 30 : 5); depth++)
			hit.chain[depth] = KERNEL_TEXT + random_below(1 << 24);

		/* The flood's entries are also the heavier. */
		put_hit(hit);
		if (hit.cgroup == 8)
			put_hit(hit);
		apply(state);
	}

	assert_true(whole_share(state, "flood.service") < 0.5);
	assert_true(whole_share(state, "calm.service") == 1);
}

static void put_vast_file(int dir_fd, const char *name)
{
	CLEANUP(closep) int fd = openat(dir_fd, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_ok(ftruncate(fd, (off_t)1 << 32));
}

TEST(a_vast_or_endless_file_is_refused_under_a_memory_cap)
{
	CLEANUP(checkpoint_clear) Checkpoint checkpoint = { .fd = -1 };
	CLEANUP(ledger_clear) Ledger ledger = {};
	CLEANUP(state_freep) State *state = new_state();
	CLEANUP(buffer_clear) Buffer endless = {};
	CLEANUP(closep) int dir_fd = scratch_dir();
	struct rlimit old;

	put_vast_file(dir_fd, CHECKPOINT_FILE);
	put_vast_file(dir_fd, "ledger");
	checkpoint_init(&checkpoint, dir_fd, ledger.head.boot_id);

	assert_ok(getrlimit(RLIMIT_AS, &old));
	assert_ok(setrlimit(RLIMIT_AS, &(struct rlimit){ 64 << 20, old.rlim_max }));
	assert_int_equal(checkpoint_load(&checkpoint, state), -EFBIG);
	assert_int_equal(ledger_load(&ledger, dir_fd), -EFBIG);
	assert_int_equal(file_read_at_most(AT_FDCWD, "/dev/zero", 1 << 20, &endless), -EFBIG);
	assert_ok(setrlimit(RLIMIT_AS, &old));

	/* Nor is a pipe waited for. */
	assert_ok(unlinkat(dir_fd, CHECKPOINT_FILE, 0));
	assert_ok(mkfifoat(dir_fd, CHECKPOINT_FILE, 0600));
	assert_int_equal(checkpoint_load(&checkpoint, state), -EBADMSG);
}
