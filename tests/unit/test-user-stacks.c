// SPDX-License-Identifier: GPL-2.0
/* What the daemon asks the unwinder, and what it makes of the answer. */
#include <inttypes.h>

#include "collect/ingest.h"
#include "collect/rescan.h"
#include "collect/user-stacks.h"
#include "kernel/off-cpu-abi.h"
#include "model/stack-copy.h"
#include "records.h"

#define MAX_JOBS 256
/* A word from a stack, as following a frame pointer that is none can find. */
#define SECRET UINT64_C(0x5ec2e75ec2e7)

typedef struct Asked {
	UnwindJob job;
	char regions[1024];
} Asked;

/* In the place of pevd-unwind. */
static struct {
	Asked asked[MAX_JOBS];
	size_t n_asked;

	/* For each job. */
	UnwindResult result;
	uint64_t callers[UNWIND_MAX_CALLERS + 1];
	ssize_t surplus; /* bytes, in the reply as a whole */
	int error;
} unwinder;

static struct {
	size_t n_calls, n_mappings;
	bool is_gone;
} proc = { .n_mappings = 1 };

/* In the place of /proc. */
bool rescan_process(Buffer *batch, uint32_t pid, uint64_t time)
{
	proc.n_calls++;
	if (proc.is_gone)
		return false;

	batch_put_note(batch, NOTE_PROCESS, (Note){ .subject = pid, .value = 1 });
	for (size_t i = 0; i < proc.n_mappings; i++)
		batch_put(
			batch, PERF_RECORD_MMAP2,
			&(MmapRecord){ .pid = pid, .start = 0x1000, .size = 0x1000, .inode = pid },
			sizeof(MmapRecord), "/scanned", time);
	return true;
}

static void describe(char text[1024], const Region *region, const char *file)
{
	size_t n = strlen(text);

	assert_true(n < 900);
	snprintf(text + n, 1024 - n, "%" PRIx64 "-%" PRIx64 " %" PRIx64 " %s\n", region->start,
		 region->end, region->offset, file);
}

static int answer(void *userdata, const UnwindQuestion *question, Buffer *results)
{
	Reader jobs = reader_of(question->jobs->data, question->jobs->size);
	const Region *regions = (const Region *)question->regions->data;

	while (jobs.left > 0) {
		Asked *asked = &unwinder.asked[unwinder.n_asked++];
		const UnwindJob *job = &asked->job;

		assert_true(unwinder.n_asked <= MAX_JOBS);
		*asked = (Asked){};
		reader_get(&jobs, &asked->job, sizeof(*job));
		assert_non_null(reader_take(&jobs, job->n_chain * sizeof(uint64_t)));
		for (uint32_t i = job->first_region; i < job->first_region + job->n_regions; i++)
			describe(asked->regions, &regions[i],
				 pool_get(question->files, regions[i].object));

		buffer_put(results, &unwinder.result, sizeof(unwinder.result));
		buffer_put(results, unwinder.callers, unwinder.result.n_callers * sizeof(uint64_t));
	}

	if (unwinder.surplus > 0)
		buffer_put(results, unwinder.callers, unwinder.surplus);
	else
		results->size += unwinder.surplus;
	return unwinder.error;
}

static void answer_with(bool is_whole, uint64_t inner, uint64_t outer)
{
	unwinder.result = (UnwindResult){ 2, is_whole };
	unwinder.callers[0] = inner;
	unwinder.callers[1] = outer;
	unwinder.surplus = unwinder.error = 0;
}

static void add_stacks(const State *state)
{
	unwinder.n_asked = 0;
	assert_ok(user_stacks_add(state, &pending, answer, NULL));
	assert_null(memmem(pending.data, pending.size, &(uint64_t){ SECRET }, sizeof(uint64_t)));
}

static const char *unwind_and_apply(State *state)
{
	add_stacks(state);
	apply(state);
	assert_int_equal(state->progress.malformed, 0);
	return stack_text(state->profile, last_entry(state));
}

/* Each has its leaf at 0x1010, and an entry of its own in the profile. */
static uint64_t next_time(void)
{
	status.time = status.boottime += NSEC_PER_MINUTE;
	return status.time;
}

static void put_sample(uint32_t pid)
{
	put_hit((Hit){
		.pid = pid,
		.time = next_time(),
		.ip = 0x1010,
		.chain = { PERF_CONTEXT_USER, 0x1010, SECRET, PERF_CONTEXT_KERNEL, SECRET } });
}

static void put_sampled(uint32_t pid, uint32_t event)
{
	struct {
		SampledItem item;
		SamplerHeader header;
		uint64_t frames[3];
	} sample = {
		{ .event = event },
		{ .time = next_time(),
		  .weight = 1,
		  .pid = pid,
		  .tid = pid + 1,
		  .cpu = 1,
		  .n_user = 3,
		  .copy = 9 },
		{ 0x1010, SECRET, SECRET },
	};

	put_record(NOTE_SAMPLE, 0, &sample, sizeof(sample), "");
}

static void put_sleep(uint32_t pid, uint16_t copy)
{
	uint64_t end = next_time();
	struct {
		uint64_t length;
		OffCpuHeader header;
		uint64_t frames[3];
	} sleep = {
		8,
		{ .start = end - 1,
		  .end = end,
		  .pid = pid,
		  .tid = pid + 2,
		  .cpu = 1,
		  .n_kernel = 1,
		  .n_user = 2,
		  .copy = copy },
		{ KERNEL_TEXT, 0x1010, SECRET },
	};

	put_record(NOTE_OFF_CPU, 0, &sleep, sizeof(sleep), "");
}

static State *with_process(void)
{
	State *state = new_state();

	put_exec(5, "/a", 0x1000);
	apply(state);
	answer_with(true, 0x1021, 0x1031);
	return state;
}

static void assert_job(size_t i, CopySource source, uint64_t key, uint32_t tid, bool continues)
{
	const UnwindJob *job = &unwinder.asked[i].job;

	assert_true(i < unwinder.n_asked);
	assert_int_equal(job->source, source);
	assert_int_equal(job->key, key);
	assert_int_equal(job->tid, tid);
	assert_int_equal(job->continues, continues);
}

TEST(each_kind_of_stack_names_its_copy_and_gets_the_callers_in_place_of_its_chain)
{
	CLEANUP(state_freep) State *state = with_process();

	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "/a+0x30;/a+0x20;/a+0x10");
	assert_job(0, COPIES_KERNEL, status.time, 5, false);

	put_sampled(5, CLOCK);
	assert_string_equal(unwind_and_apply(state), "/a+0x30;/a+0x20;/a+0x10");
	assert_job(0, COPIES_SAMPLER, STACK_COPY_KEY(1, 9), 6, false);

	put_sleep(5, 3 | OFF_CPU_CONTINUES);
	put_sleep(5, 3);
	put_sleep(5, OFF_CPU_CONTINUES);
	assert_string_equal(unwind_and_apply(state), "/a+0x30;/a+0x20;/a+0x10;[kernel]+0x0");
	assert_job(0, COPIES_SLEEPS, STACK_COPY_KEY(1, 3), 7, true);
	assert_job(1, COPIES_SLEEPS, STACK_COPY_KEY(1, 3), 7, false);
	assert_job(2, COPIES_SLEEPS, 0, 7, true);
}

TEST(the_chain_of_a_record_that_is_passed_over_is_blanked_too)
{
	CLEANUP(state_freep) State *state = with_process();

	put_sampled(5, 0);
	put_hit((Hit){ .time = next_time(), .chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT } });
	assert_string_equal(unwind_and_apply(state), "[kernel]+0x0");
	assert_int_equal(state->stacks.samples.whole + state->stacks.samples.cut, 0);
}

TEST(the_end_of_a_sleep_is_passed_on_even_if_its_process_is_unknown)
{
	CLEANUP(state_freep) State *state = with_process();

	put_sample(6);
	put_sleep(6, 3);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;[unknown]+0x0;[kernel]+0x0");
	assert_int_equal(unwinder.n_asked, 1);
	assert_job(0, COPIES_SLEEPS, STACK_COPY_KEY(1, 3), 8, false);
}

static void assert_both_are_cut_at_the_leaf(State *state)
{
	uint64_t before = state->stacks.samples.cut;

	put_sample(5);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;/a+0x10");
	assert_int_equal(state->stacks.samples.cut, before + 2);
	answer_with(true, 0x1021, 0x1031);
}

TEST(a_reply_that_fails_or_does_not_fit_the_request_cuts_every_stack)
{
	CLEANUP(state_freep) State *state = with_process();
	const ssize_t surpluses[] = { -48, -24, -8, -1, 1, 8, 24 };

	unwinder.error = -EPIPE;
	assert_both_are_cut_at_the_leaf(state);

	unwinder.result.n_callers = UNWIND_MAX_CALLERS + 1;
	assert_both_are_cut_at_the_leaf(state);

	for (size_t i = 0; i < ELEMENTSOF(surpluses); i++) {
		unwinder.surplus = surpluses[i];
		assert_both_are_cut_at_the_leaf(state);
	}
}

TEST(the_deepest_stack_is_kept_whole)
{
	CLEANUP(state_freep) State *state = with_process();
	size_t n = 0;

	unwinder.result.n_callers = UNWIND_MAX_CALLERS;
	for (size_t i = 0; i < UNWIND_MAX_CALLERS; i++)
		unwinder.callers[i] = 0x1021;
	put_sample(5);
	unwind_and_apply(state);

	for (uint32_t id = last_entry(state).key.stack; id != STACK_ROOT; n++)
		id = profile_frame(state->profile, id).caller;
	assert_int_equal(n, UNWIND_MAX_CALLERS + 1);
	assert_int_equal(state->stacks.samples.whole, 1);
}

TEST(the_tallies_say_what_the_stacks_show_and_outlast_a_restart)
{
	CLEANUP(state_freep) State *state = with_process(), *loaded = NULL;
	CLEANUP(buffer_clear) Buffer image = {};
	Reader in;

	put_sample(5);
	put_sleep(5, 1);
	put_sleep(5, 2);
	put_hit((Hit){ .time = next_time(), .chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT } });
	put_hit((Hit){ .event = FAULTS, .pid = 5, .time = next_time(), .ip = 0x1010 });
	assert_string_equal(unwind_and_apply(state), "/a+0x10");

	answer_with(false, 0x1021, 0x1031);
	put_sleep(5, 3);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;/a+0x30;/a+0x20;/a+0x10");

	/* Twice, for the second comes from the memo. */
	answer_with(true, 0x1021, 0x9001);
	put_sample(5);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;/a+0x20;/a+0x10");

	state_encode(state, &image);
	in = reader_of(image.data, image.size);
	loaded = new_state();
	assert_ok(state_decode(loaded, &in, 5));
	assert_memory_equal(&loaded->stacks, ((StackTally[]){ { 1, 3 }, { 2, 1 } }),
			    sizeof(loaded->stacks));
}

/* As after an upgrade, when the checkpoint has batches without notes. */
TEST(a_stack_does_not_depend_on_an_equal_chain_that_was_not_unwound)
{
	CLEANUP(state_freep) State *state = with_process();

	put_hit((Hit){ .pid = 5,
		       .time = next_time(),
		       .chain = { PERF_CONTEXT_USER, 0x1010, 0x1021, 0x9001 } });
	apply(state);
	assert_string_equal(stack_text(state->profile, last_entry(state)), "/a+0x20;/a+0x10");

	answer_with(true, 0x1021, 0x9001);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;/a+0x20;/a+0x10");
}

TEST(after_a_loss_a_process_is_scanned_once_and_only_a_whole_stack_is_believed)
{
	CLEANUP(state_freep) State *state = with_process();

	proc.n_calls = 0;
	put_note(NOTE_SIDE_BAND_LOST, (Note){ .subject = RING_SAMPLES, .value = 1 });
	put_sample(5);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "/scanned+0x30;/scanned+0x20;/scanned+0x10");

	answer_with(false, 0x1021, 0x1031);
	put_sample(5);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;[unknown]+0x0");
	assert_int_equal(proc.n_calls, 1);

	proc.is_gone = true;
	put_sample(6);
	put_sample(6);
	assert_string_equal(unwind_and_apply(state), "[cut]+0x0;[unknown]+0x0");
	assert_int_equal(proc.n_calls, 2);
	proc.is_gone = false;
}

TEST(processes_with_very_many_mappings_do_not_swell_a_batch_without_bound)
{
	CLEANUP(state_freep) State *state = with_process();

	proc.n_mappings = 2000;
	put_note(NOTE_GAP, (Note){ .subject = true });
	for (uint32_t pid = 10; pid < 110; pid++)
		put_sample(pid);
	add_stacks(state);
	assert_in_range(pending.size, 1 << 20, 2 << 20);

	pending.size = 0;
	proc.n_mappings = 1;
}

#define N_PIDS 6

static void put_random_mapping(uint32_t pid)
{
	MmapRecord map = {
		.pid = pid,
		.start = 0x1000 * (1 + (uint64_t)random_below(6)),
		.size = 0x1000 * (1 + (uint64_t)random_below(4)),
		.offset = 0x1000 * (uint64_t)random_below(3),
	};
	bool has_build_id = random_below(2);
	char name[] = { '/', (char)('a' + random_below(3)), '\0' };

	if (has_build_id)
		map.build_id[0] = map.build_id_size = 1 + random_below(2);
	else
		map.inode = random_below(3);
	put_record(PERF_RECORD_MMAP2,
		   PERF_RECORD_MISC_USER | (has_build_id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
		   &map, sizeof(map), name);
}

static void put_task(uint32_t type, uint32_t pid, uint32_t parent, uint32_t tid)
{
	put_record(type, 0, &(TaskRecord){ pid, parent, tid, parent, 0 }, sizeof(TaskRecord), "");
}

/* Process 1 never ends. The others come and go, and their IDs are used again. */
static void put_random_item(bool is_alive[N_PIDS + 1])
{
	static const NoteType losses[] = { NOTE_SEEK, NOTE_SIDE_BAND_LOST, NOTE_GAP };
	uint32_t pid = 1 + random_below(N_PIDS), other = 1 + random_below(N_PIDS);
	uint32_t choice = random_below(100);

	if (!is_alive[pid]) {
		put_task(PERF_RECORD_FORK, pid, is_alive[other] ? other : 1, pid);
		is_alive[pid] = true;
	} else if (choice < 25) {
		put_sample(pid);
	} else if (choice < 35) {
		put_sleep(pid, 1);
	} else if (choice < 70) {
		put_random_mapping(pid);
	} else if (choice < 76) {
		put_exec(pid, "/program", 0x1000);
	} else if (choice < 80) {
		put_record(PERF_RECORD_COMM, 0, &(CommRecord){ pid, pid }, sizeof(CommRecord),
			   "new");
	} else if (choice < 85) {
		put_task(PERF_RECORD_FORK, pid, pid, 100);
		put_task(PERF_RECORD_EXIT, pid, pid, 100);
	} else if (choice < 88) {
		put_note(losses[random_below(3)], (Note){ .subject = random_below(2) });
	} else if (pid != 1) {
		put_task(PERF_RECORD_EXIT, pid, pid, pid);
		is_alive[pid] = false;
	}
}

static void describe_process(char text[1024], const State *state, uint32_t pid)
{
	const Space *space = processes_find(&state->processes, pid);
	const Profile *p = state->profile;

	for (size_t i = 0; space && i < space_size(space); i++) {
		const struct ObjectKey *key = &profile_object(p, space_at(space, i)->object)->key;
		char file[128];

		snprintf(file, sizeof(file), "%s %s", profile_string(p, key->identity),
			 profile_string(p, key->name));
		describe(text, space_at(space, i), file);
	}
}

/* Whose stack it is, or 0. */
static uint32_t pid_of(const BatchItem *item)
{
	Sample sample;

	if (item->header.type == NOTE_OFF_CPU)
		return ((const OffCpuHeader *)(batch_body(item).data + sizeof(uint64_t)))->pid;
	if (item->header.type != PERF_RECORD_SAMPLE)
		return 0;

	assert_ok(record_parse_sample(batch_body(item), PERF_SAMPLE_CALLCHAIN, &sample));
	return sample.pid;
}

/* Applies the pending batch a stack at a time and with no memo. Returns how many jobs had mappings. */
static size_t check_jobs(State *state)
{
	CLEANUP(buffer_clear) Buffer part = {};
	size_t n = 0, n_mapped = 0;

	buffer_put(&part, pending.data, sizeof(BatchHeader));
	for (size_t at = part.size; at < pending.size;) {
		const BatchItem *item = (const BatchItem *)(pending.data + at);
		uint32_t pid = pid_of(item);
		char regions[1024] = "";

		at += batch_item_size(item);
		buffer_put(&part, item, batch_item_size(item));
		if (pid == 0 && at < pending.size)
			continue;

		memo_clear(&state->memo);
		assert_ok(state_apply(state, part.data, part.size));
		part.size = sizeof(BatchHeader);
		describe_process(regions, state, pid);
		if (!regions[0] && item->header.type != NOTE_OFF_CPU)
			continue;

		assert_true(n < unwinder.n_asked);
		assert_int_equal(unwinder.asked[n].job.pid, pid);
		assert_string_equal(unwinder.asked[n++].regions, regions);
		n_mapped += regions[0] != '\0';
	}

	assert_int_equal(n, unwinder.n_asked);
	return n_mapped;
}

TEST(each_job_has_the_mappings_that_the_state_will_have_at_its_moment)
{
	size_t n_mapped = 0;

	for (int round = 0; round < 60; round++) {
		CLEANUP(state_freep) State *live = new_state(), *stepped = new_state();
		CLEANUP(buffer_clear) Buffer one = {}, other = {};
		bool is_alive[N_PIDS + 1] = { [1] = true };

		for (int batch = 0; batch < 5; batch++) {
			put_exec(batch == 0 ? 1 : N_PIDS + 1, "/init", 0x1000);
			for (uint32_t n = random_below(60); n > 0; n--)
				put_random_item(is_alive);

			answer_with(random_below(4) > 0, 0x1021, 0x1001 + 0x1000 * random_below(4));
			add_stacks(live);
			n_mapped += check_jobs(stepped);
			apply(live);
		}

		state_encode(live, &one);
		state_encode(stepped, &other);
		assert_int_equal(one.size, other.size);
		assert_memory_equal(one.data, other.data, one.size);
	}

	assert_true(n_mapped > 1500);
}
