// SPDX-License-Identifier: GPL-2.0
#include "records.h"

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
		const Entry *entry = profile_entry(state->profile, i);

		weights[entry->key.event][entry->key.phase] -= entry->weight;
		samples[entry->key.event][entry->key.phase] -= entry->samples;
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
