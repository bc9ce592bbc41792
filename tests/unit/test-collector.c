// SPDX-License-Identifier: GPL-2.0

/* The collector over a fake kernel. */

#include <fcntl.h>

#include "base/file.h"
#include "fake-kernel.h"
#include "records.h"

#define RING_SIZE (256 << 10)

static int dir_fd;

static void publish(RingKind kind, Buffer *record)
{
	assert_ok(fake_publish(0, kind, record));
	buffer_clear(record);
}

static void sample(uint64_t n)
{
	for (Buffer record = {}; n > 0; n--, fake.written[CLOCK]++) {
		write_hit(&record, &(Hit){ .time = ++fake.sources.status.time });
		publish(RING_SAMPLES, &record);
	}
}

static void sample_once(void)
{
	sample(1);
}

static void restart(Collector **c)
{
	collector_free(*c);
	assert_ok(collector_new(&fake.sources, dir_fd, (uint8_t[16]){}, c));
}

static Collector *boot(void)
{
	Collector *c = NULL;

	assert_ok(fake_boot(&(PmuStatus){ .n_cpus = 1, .ring_size = { RING_SIZE, RING_SIZE } },
			    events, N_EVENTS));
	dir_fd = scratch_dir();
	restart(&c);
	return c;
}

static void assert_drained(Collector *c, uint64_t missed)
{
	assert_ok(collector_drain(c));
	assert_int_equal(collector_lost(c, &events[0], &(PmuCount){}), missed);
	assert_int_equal(samples_of(c->state, CLOCK), fake.written[CLOCK] - missed);
	assert_int_equal(ring_tail(fake.rings->rings), ring_head(fake.rings->rings));
}

TEST(death_at_any_point_of_a_commit_neither_loses_nor_doubles)
{
	CLEANUP(collector_freep) Collector *c = boot();

	sample(1);
	assert_drained(c, 0);
	for (size_t reached = 0; reached <= 240; reached += 4) {
		uint64_t tail = ring_tail(fake.rings->rings);
		size_t size = c->checkpoint.size;

		sample(2);
		assert_drained(c, 0);

		/* Undo what the process would not have got to. */
		assert_true(c->checkpoint.size > size && c->checkpoint.size <= size + 240);
		assert_ok(ftruncate(c->checkpoint.fd, MIN(size + reached, c->checkpoint.size)));
		ring_set_tail(fake.rings->rings, tail);
		restart(&c);
		assert_drained(c, 0);
	}
}

TEST(drains_of_many_batches_go_round_the_ring)
{
	CLEANUP(collector_freep) Collector *c = boot();

	for (int i = 0; i < 4; i++) {
		sample(3000);
		assert_drained(c, 0);
		restart(&c);
	}
}

TEST(the_samples_of_a_damaged_checkpoint_count_as_lost)
{
	CLEANUP(collector_freep) Collector *c = boot();

	sample(10);
	assert_drained(c, 0);
	assert_ok(file_write(dir_fd, CHECKPOINT_FILE, 0, "damage"));
	sample(5);
	restart(&c);
	assert_drained(c, 10);
	assert_ok(faccessat(dir_fd, CHECKPOINT_FILE ".rejected", F_OK, 0));
}

TEST(samples_that_arrive_while_a_loss_is_counted_do_not_hide_it)
{
	CLEANUP(collector_freep) Collector *c = boot();

	sample(10);
	assert_drained(c, 0);
	assert_ok(unlinkat(dir_fd, CHECKPOINT_FILE, 0));
	restart(&c);
	fake.on_update = sample_once;
	assert_ok(collector_drain(c));
	fake.on_update = NULL;
	assert_drained(c, 10);
	assert_false(c->state->progress.unsettled);
}

/* Three times: samples, then 15 minutes awake. Between them, 10 minutes asleep. */
static void assert_minutes_across_two_suspends(bool clock_goes_on)
{
	CLEANUP(collector_freep) Collector *c = boot();
	const uint64_t sleep = 10 * NSEC_PER_MINUTE;
	uint64_t asleep = 0, gained = 0;
	SuspendLog log = {};

	fake.sources.clocks.suspends = &log;
	for (; log.head < 2; asleep += sleep) {
		uint64_t monotonic;

		sample(1000); /* more than a batch */
		fake.sources.status.time += 15 * NSEC_PER_MINUTE;
		monotonic = fake.sources.status.time - gained;
		log.before[log.head++] = (Moment){ monotonic, monotonic + asleep };
		gained += clock_goes_on ? sleep : 0;
		fake.sources.status.time = monotonic + gained;
	}
	sample(1000);
	fake.sources.status.boottime = fake.sources.status.time - gained + asleep;
	assert_drained(c, 0);
	assert_int_equal(log.tail, 2);

	/* Also as the checkpoint has them. */
	restart(&c);
	assert_int_equal(c->state->profile->entries.n, 3);
	for (uint32_t i = 0; i < 3; i++) {
		assert_int_equal(profile_entry(c->state->profile, i).key.minute, 1 + 25 * i);
		assert_int_equal(profile_entry(c->state->profile, i).samples, 1000);
	}
}

TEST(samples_keep_their_minute_though_they_are_drained_after_two_suspends)
{
	assert_minutes_across_two_suspends(false);
}

TEST(so_they_do_if_their_clock_goes_on_in_the_suspends)
{
	assert_minutes_across_two_suspends(true);
}

TEST(a_program_whose_unloading_may_have_been_lost_is_forgotten)
{
	CLEANUP(collector_freep) Collector *c = boot();
	const KsymbolRecord symbol = { .start = KERNEL_TEXT, .size = 8 };
	Buffer record = {};

	record_put(&record, PERF_RECORD_KSYMBOL, &symbol, sizeof(symbol), "bpf_prog_a", 0);
	publish(RING_RARE, &record);
	fake.sources.status.side_band_lost[RING_RARE] = 2;
	assert_drained(c, 0);
	assert_null(space_find(&c->state->kernel, KERNEL_TEXT));

	record_put(&record, PERF_RECORD_KSYMBOL, &symbol, sizeof(symbol), "bpf_prog_b", 0);
	publish(RING_RARE, &record);
	assert_drained(c, 0);
	assert_non_null(space_find(&c->state->kernel, KERNEL_TEXT));
}
