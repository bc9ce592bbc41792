/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The input is laid out as a batch. Its records go into the rings that it names, whether or not
 * they are whole, and are drained from there. What names no ring is applied afterwards.
 */
#include "collect/merge.h"
#include "states.h"

#define N_RINGS (N_CPUS * N_RING_KINDS)
#define RING_SIZE 8192

static struct perf_event_mmap_page controls[N_RINGS];
static uint8_t contents[N_RINGS][RING_SIZE];

static void distribute(Reader in, Buffer *others)
{
	while (in.left >= sizeof(BatchItem)) {
		uint64_t ring = reader_u64(&in);
		struct perf_event_header header;
		const uint8_t *record;
		size_t size;

		memcpy(&header, in.data, sizeof(header));
		size = MIN(MAX(header.size, sizeof(header)), in.left);
		record = reader_take(&in, size);

		if (ring >= OWN_RING) {
			buffer_put_u64(others, ring);
			buffer_put(others, record, size);
			continue;
		}

		ring %= N_RINGS;
		for (size_t i = 0; i < size; i++)
			contents[ring][controls[ring].data_head++ % RING_SIZE] = record[i];
	}
}

static void drain(State *state, const BatchHeader *header)
{
	CLEANUP(merge_clear) Merge merge = {};
	CLEANUP(buffer_clear) Buffer batch = {};
	Ring all[N_RINGS];
	Rings rings = { .rings = all, .n = N_RINGS };
	uint64_t samples = 0;

	for (uint32_t i = 0; i < N_RINGS; i++)
		all[i] = (Ring){ &controls[i], contents[i], RING_SIZE };
	require(merge_begin(&merge, &rings, state->positions) == 0);
	merge_start(&merge, header->time);

	/* Nothing in a ring may end the daemon, or stay there. */
	for (bool more = true; more; batch.size = 0) {
		buffer_put(&batch, header, sizeof(*header));
		more = merge_fill(&merge, &batch, 1024);
		require(state_apply(state, batch.data, batch.size) == 0);
	}
	for (uint32_t i = 0; i < N_RINGS; i++)
		require(state->positions[i] == controls[i].data_head);

	for (uint32_t i = 0; i < state->n_tallies; i++)
		samples += state->tallies[i].fields[TALLY_SAMPLES];
	for (uint32_t i = 0; i < state->profile->entries.n; i++)
		samples -= profile_entry(state->profile, i).samples;
	require(samples == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(state_freep) State *state = fuzz_state_new();
	CLEANUP(buffer_clear) Buffer others = {};
	Reader in = reader_of(data, size);
	BatchHeader header;

	reader_get(&in, &header, sizeof(header));
	if (in.error)
		return 0;

	header.phase %= PHASE_RUNTIME + 1;
	buffer_put(&others, &header, sizeof(header));

	/* Near the end, so that some record wraps. */
	memset(contents, 0, sizeof(contents));
	for (uint32_t i = 0; i < N_RINGS; i++)
		controls[i].data_head = state->positions[i] = RING_SIZE - 8 * (header.time % 64);

	distribute(in, &others);
	drain(state, &header);
	if (state_apply(state, others.data, others.size) == 0)
		require_sound(state);
	return 0;
}
