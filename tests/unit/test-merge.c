// SPDX-License-Identifier: GPL-2.0
#include "collect/merge.h"
#include "records.h"

#define RING_SIZE 512

static struct perf_event_mmap_page controls[1024 * N_RING_KINDS];
static uint8_t data[ELEMENTSOF(controls)][RING_SIZE];
static Ring all[ELEMENTSOF(controls)];
static uint64_t positions[ELEMENTSOF(controls)];
static const Rings rings = { .rings = all, .n = ELEMENTSOF(all) };

/* The first `n` rings are mapped, and empty at `position`. */
static void reset(uint32_t n, uint64_t position)
{
	for (uint32_t i = 0; i < rings.n; i++) {
		all[i] = (Ring){ i < n ? &controls[i] : NULL, data[i], RING_SIZE };
		controls[i].data_head = positions[i] = position;
	}
}

static void publish(uint32_t ring, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		memcpy(&data[ring][controls[ring].data_head++ % RING_SIZE], (const char *)bytes + i,
		       1);
}

/* A sample if the time is even, and else side band, which has its time elsewhere. */
static void write_at(Buffer *out, uint64_t time)
{
	if (time % 2 == 0)
		write_hit(out, &(Hit){ .time = time, .comm = "0123456789abcde" });
	else
		record_put(out, PERF_RECORD_COMM, &(CommRecord){}, sizeof(CommRecord), "x", time);
}

static void publish_at(uint32_t ring, uint64_t time)
{
	CLEANUP(buffer_clear) Buffer record = {};

	write_at(&record, time);
	publish(ring, record.data, record.size);
}

static void expect(Buffer *expected, uint32_t ring, uint64_t time)
{
	buffer_put_u64(expected, ring);
	write_at(expected, time);
}

/* Takes the second reading, and the records in small batches. Frees both arguments. */
static void assert_merged(Merge *merge, uint64_t now, Buffer *expected)
{
	CLEANUP(buffer_clear) Buffer batch = {};

	merge_start(merge, now);
	while (merge_fill(merge, &batch, batch.size + 200))
		;
	assert_int_equal(batch.size, expected->size);
	assert_memory_equal(batch.data, expected->data, batch.size);
	merge_clear(merge);
	buffer_clear(expected);
}

TEST(the_rings_of_1024_cpus_are_merged_in_time_order)
{
	Buffer expected = {};
	Merge merge = {};

	reset(rings.n, 0);
	for (uint64_t time = 1; time < 10000; time++) {
		uint32_t ring = random_below(rings.n);

		if (controls[ring].data_head > RING_SIZE - 100)
			continue;
		publish_at(ring, time);
		expect(&expected, ring, time);
	}

	assert_ok(merge_begin(&merge, &rings, positions));
	assert_merged(&merge, 10000, &expected);
}

TEST(a_record_is_whole_wherever_it_wraps)
{
	for (uint64_t before_end = 0; before_end < 160; before_end += 8) {
		Buffer expected = {};
		Merge merge = {};

		reset(1, 3 * RING_SIZE - before_end);
		for (uint64_t time = 1; time <= 2; time++) {
			publish_at(0, time);
			expect(&expected, 0, time);
		}
		assert_ok(merge_begin(&merge, &rings, positions));
		assert_merged(&merge, 2, &expected);
	}
}

TEST(the_second_reading_adds_only_what_is_no_later_than_the_clock)
{
	Buffer expected = {};
	Merge merge = {};

	reset(2, 0);
	publish_at(1, 4);
	publish_at(1, 100); /* from a CPU whose clock is ahead */
	assert_ok(merge_begin(&merge, &rings, positions));
	publish_at(0, 3);
	publish_at(0, 10);
	publish_at(0, 11);

	expect(&expected, 0, 3);
	expect(&expected, 1, 4);
	expect(&expected, 0, 10);
	expect(&expected, 1, 100);
	assert_merged(&merge, 10, &expected);
}

TEST(a_garbage_header_costs_the_rest_of_its_own_ring_only)
{
	static const uint16_t sizes[] = { 0, 8, 32, 44, 504, 65528 };

	for (size_t i = 0; i < ELEMENTSOF(sizes); i++) {
		struct perf_event_header header = { PERF_RECORD_SAMPLE, 0, sizes[i] };
		Buffer expected = {};
		Merge merge = {};

		reset(2, 0);
		publish_at(0, 2);
		publish(0, &header, sizeof(header));
		publish_at(0, 4);
		publish_at(1, 6);

		expect(&expected, 0, 2);
		batch_put_note(&expected, NOTE_SEEK, (Note){ .value = controls[0].data_head });
		expect(&expected, 1, 6);
		assert_ok(merge_begin(&merge, &rings, positions));
		assert_merged(&merge, 10, &expected);
	}
}
