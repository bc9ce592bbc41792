// SPDX-License-Identifier: GPL-2.0
/* How the unwinder finds a copy: in its ring, or among those of the sleeps that have not ended. */
#include <fcntl.h>

#include "asking.h"
#include "base/file.h"
#include "subjects.h"

/* No thread has an ID as high as these. */
#define NO_THREAD (1 << 23)
#define N_DEPTHS 4

/* So that each has callers of its own. */
static void shoot_at_each_depth(void)
{
	for (int depth = 0; depth < N_DEPTHS; depth++)
		subject_recurse(depth, shoot);
}

static Asking *prepare(void)
{
	shots_on_request(shoot_at_each_depth);
	return asking_new();
}

static const Unwound *ask(Asking *a, UnwindJob job)
{
	return asking_ask(a, job, &(uint64_t){ shots->registers.rip }, 1);
}

static UnwindJob sample(uint64_t key, uint32_t tid)
{
	return (UnwindJob){ .key = key, .tid = tid, .source = COPIES_SAMPLER };
}

static UnwindJob sleep_of(uint64_t key, uint32_t tid, bool continues)
{
	return (UnwindJob){
		.key = key, .tid = tid, .source = COPIES_SLEEPS, .continues = continues
	};
}

TEST(a_copy_is_found_by_its_ring_its_key_and_its_thread)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	const UnwindJob jobs[] = {
		sample(1, 1), sample(1, 2), sample(2, 1), { .key = 1, .tid = 1 }
	};

	for (size_t i = 0; i < ELEMENTSOF(jobs); i++)
		asking_put(a, jobs[i], &shots[i]);
	for (size_t i = ELEMENTSOF(jobs); i-- > 0;)
		assert_whole(ask(a, jobs[i]), &shots[i]);

	assert_cut(ask(a, sample(2, 2)), shots, 0);
	asking_release(a, COPIES_SAMPLER);
	assert_cut(ask(a, jobs[0]), shots, 0);
}

TEST(copies_are_found_across_the_end_of_the_ring_and_of_its_positions)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	StackRing *ring = &a->rings[COPIES_SAMPLER];

	for (unsigned long before = 8; before < 2 * shots->size; before += before / 16 * 8 + 8) {
		*ring->head = *ring->tail = -before;
		for (size_t i = 0; i < n_shots; i++)
			asking_put(a, sample(before + i, 1), &shots[i]);
		for (size_t i = 0; i < n_shots; i++)
			assert_whole(ask(a, sample(before + i, 1)), &shots[i]);
	}
}

TEST(a_copy_that_is_being_written_holds_up_no_other_and_is_found_once_it_is_done)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	StackCopy *first = stack_ring_at(&a->rings[COPIES_SAMPLER], 0);

	asking_put(a, sample(1, 1), &shots[0]);
	asking_put(a, sample(2, 2), &shots[1]);
	first->size |= STACK_COPY_BUSY;
	assert_whole(ask(a, sample(2, 2)), &shots[1]);
	assert_cut(ask(a, sample(1, 1)), shots, 0);

	first->size &= ~STACK_COPY_BUSY;
	assert_whole(ask(a, sample(1, 1)), &shots[0]);
	assert_whole(ask(a, sample(2, 2)), &shots[1]);
}

TEST(a_sleep_keeps_its_stack_across_releases_until_it_ends)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	uint32_t tid = gettid();

	asking_put(a, sleep_of(1, tid, false), shots);
	assert_whole(ask(a, sleep_of(1, tid, true)), shots);
	for (int i = 0; i < 3; i++) {
		asking_release(a, COPIES_SLEEPS);
		assert_whole(ask(a, sleep_of(1, tid, true)), shots);
		assert_cut(ask(a, sleep_of(2, tid, true)), shots, 0);
	}

	assert_whole(ask(a, sleep_of(1, tid, false)), shots);
	assert_int_equal(a->unwinder.sleepers.alive, 0);
}

TEST(a_sleep_that_has_ended_takes_no_room)
{
	CLEANUP(asking_freep) Asking *a = prepare();

	assert_whole(asking_unwind(a, COPIES_SLEEPS, shots), shots);
	assert_int_equal(a->unwinder.sleepers.used, 0);
}

TEST(the_late_end_of_a_sleep_leaves_the_next_one_its_stack)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	uint32_t tid = gettid();

	asking_put(a, sleep_of(1, tid, false), &shots[0]);
	asking_put(a, sleep_of(2, tid, false), &shots[1]);
	asking_release(a, COPIES_SLEEPS);

	assert_cut(ask(a, sleep_of(1, tid, false)), shots, 0);
	assert_whole(ask(a, sleep_of(2, tid, false)), &shots[1]);
}

/* Returns how many of them had their stacks when they woke. */
static size_t sleep_all_at_once(Asking *a, uint32_t n)
{
	size_t n_whole = 0;

	for (uint32_t i = 0; i < n; i++) {
		asking_put(a, sleep_of(1, NO_THREAD + i, false), &shots[i % N_DEPTHS]);
		if (i % 4 == 3)
			asking_release(a, COPIES_SLEEPS);
	}

	for (uint32_t i = 0; i < n; i++) {
		const Unwound *unwound = ask(a, sleep_of(1, NO_THREAD + i, false));

		if (unwound->result.is_whole)
			assert_whole(unwound, &shots[i % N_DEPTHS]);
		else
			assert_cut(unwound, shots, 0);
		n_whole += unwound->result.is_whole;
	}

	return n_whole;
}

TEST(sleepers_without_room_are_cut_and_the_room_comes_back)
{
	CLEANUP(asking_freep) Asking *a = prepare();

	for (size_t i = 0; i < n_shots; i++)
		shots[i].size = 32 << 10;

	/* 4 MiB, with the registers. */
	assert_int_equal(sleep_all_at_once(a, 200), 127);
	assert_int_equal(sleep_all_at_once(a, 100), 100);
}

TEST(sleepers_keep_their_own_stacks_while_others_come_and_go)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	uint64_t keys[32] = {};

	/* Each ends in its turn, before the unwinder has cause to look whether its thread exists. */
	for (uint64_t key = 1; key < 600; key++) {
		uint32_t i = key <= ELEMENTSOF(keys) ? key - 1 : random_below(ELEMENTSOF(keys));

		if (keys[i] != 0)
			assert_whole(ask(a, sleep_of(keys[i], NO_THREAD + i, false)),
				     &shots[keys[i] % N_DEPTHS]);
		keys[i] = key;
		asking_put(a, sleep_of(key, NO_THREAD + i, false), &shots[key % N_DEPTHS]);
		if (key % 4 == 0)
			asking_release(a, COPIES_SLEEPS);
	}

	assert_true(a->unwinder.sleepers.used < 2 * a->unwinder.sleepers.alive + (128 << 10));
}

TEST(the_stack_of_a_thread_that_has_gone_is_dropped_in_time)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	uint32_t tid = gettid();

	asking_put(a, sleep_of(1, NO_THREAD, false), shots);
	for (uint64_t key = 1; key <= 200; key++) {
		asking_put(a, sleep_of(key, tid, false), shots);
		asking_release(a, COPIES_SLEEPS);
	}

	assert_cut(ask(a, sleep_of(1, NO_THREAD, true)), shots, 0);
	assert_whole(ask(a, sleep_of(200, tid, true)), shots);
}

TEST(the_sleepers_stacks_reach_neither_swap_nor_a_core_dump)
{
	CLEANUP(asking_freep) Asking *a = prepare();
	CLEANUP(buffer_clear) Buffer text = {};
	char start[32], *flags;

	asking_put(a, sleep_of(1, gettid(), false), shots);
	asking_release(a, COPIES_SLEEPS);

	snprintf(start, sizeof(start), "\n%lx-", (unsigned long)a->unwinder.sleepers.room);
	assert_ok(file_read(AT_FDCWD, "/proc/self/smaps", &text));
	flags = strstr(strstr((char *)text.data, start) ?: "", "VmFlags:");
	assert_non_null(flags);
	flags[strcspn(flags, "\n")] = '\0';
	assert_non_null(strstr(flags, " lo "));
	assert_non_null(strstr(flags, " dd "));
}
