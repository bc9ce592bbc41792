// SPDX-License-Identifier: GPL-2.0
#include "collect/processes.h"
#include "harness.h"

TEST(a_mapping_replaces_just_what_it_overlaps)
{
	CLEANUP(space_clear) Space space = {};
	struct {
		uint32_t object;
		uint64_t offset;
	} oracle[40] = {};

	/* In so small a space, every way for two ranges to meet comes up many times. */
	for (uint32_t step = 1; step < 5000; step++) {
		uint64_t start = random_below(30), end = start + random_below(10);
		Region region = { start, end, random_below(100), step % 4 ? step : 0, 0 };

		assert_ok(region.object ? space_map(&space, &region) :
					  space_unmap(&space, start, end));
		for (uint64_t at = start; at < end; at++) {
			oracle[at].object = region.object;
			oracle[at].offset = region.offset + at - start;
		}

		for (uint64_t at = 0; at < ELEMENTSOF(oracle); at++) {
			const Region *found = space_find(&space, at);

			assert_int_equal(found ? found->object : 0, oracle[at].object);
			if (found)
				assert_int_equal(found->offset + at - found->start,
						 oracle[at].offset);
		}
	}
}

static void map(Processes *p, uint32_t pid, uint64_t at, uint32_t object)
{
	assert_ok(processes_map(p, pid, &(Region){ .start = at, .end = at + 1, .object = object }));
}

static uint32_t object_at(const Processes *p, uint32_t pid, uint64_t at)
{
	const Space *space = processes_find(p, pid);
	const Region *region = space ? space_find(space, at) : NULL;

	return region ? region->object : 0;
}

/* Process 1, with object 7 at address 0. */
static Processes one_process(uint64_t n_threads)
{
	Processes p;

	processes_init(&p);
	assert_ok(processes_reset(&p, 1, n_threads));
	map(&p, 1, 0, 7);
	return p;
}

TEST(a_child_has_its_own_copy_of_the_mappings)
{
	CLEANUP(processes_clear) Processes p = one_process(1);

	assert_ok(processes_fork(&p, 1, 2));
	map(&p, 1, 0, 8);
	assert_int_equal(object_at(&p, 1, 0), 8);
	assert_int_equal(object_at(&p, 2, 0), 7);
}

TEST(a_reused_pid_has_nothing_of_its_last_owner)
{
	CLEANUP(processes_clear) Processes p = one_process(5);

	assert_ok(processes_fork(&p, 99, 1));
	assert_int_equal(object_at(&p, 1, 0), 0);
	assert_int_equal(p.n_regions, 0);
	processes_exit(&p, 1, 1);
	assert_null(processes_find(&p, 1));
}

TEST(a_process_lasts_until_its_last_thread_ends_also_across_storage)
{
	CLEANUP(processes_clear) Processes p = one_process(1);
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader in;

	assert_ok(processes_fork(&p, 1, 1));
	processes_exit(&p, 1, 1);
	processes_encode(&p, &bytes);
	processes_clear(&p);
	in = reader_of(bytes.data, bytes.size);
	assert_ok(processes_decode(&p, &in, 8));
	assert_int_equal(object_at(&p, 1, 0), 7);

	processes_exit(&p, 1, 2);
	assert_null(processes_find(&p, 1));
	assert_int_equal(p.n_regions, 0);
}

TEST(the_exit_of_a_thread_that_a_rescan_did_not_count_leaves_its_process)
{
	CLEANUP(processes_clear) Processes p = one_process(1);

	processes_exit(&p, 1, 2);
	assert_int_equal(object_at(&p, 1, 0), 7);
	processes_exit(&p, 1, 1);
	assert_null(processes_find(&p, 1));
}

TEST(mappings_are_bounded_for_each_process_and_for_all)
{
	CLEANUP(processes_clear) Processes p = one_process(1);

	for (uint64_t at = 1; at < PROCESS_MAX_REGIONS; at++)
		map(&p, 1, at, 7);
	for (uint32_t pid = 2; pid < 50; pid++)
		assert_ok(processes_fork(&p, 1, pid));
	assert_int_equal(p.n_regions, PROCESSES_MAX_REGIONS);
	assert_int_equal(object_at(&p, 49, 0), 0);

	processes_exit(&p, 2, 2);
	map(&p, 1, PROCESS_MAX_REGIONS, 7);
	assert_int_equal(object_at(&p, 1, 0), 0);
	assert_int_equal(object_at(&p, 3, 0), 7);
}
