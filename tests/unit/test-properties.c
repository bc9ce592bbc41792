/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold for any input, tried on random ones that are the same in every run. */
#include "collect/checkpoint.h"
#include "collect/merge.h"
#include "daemon/reading-format.h"
#include "records.h"
#include "sources/own.h"
#include "model/unit-starts.h"

#define N_ROUNDS 100
#define N_MINUTES 50
#define N_RINGS (N_CPUS * N_RING_KINDS)
#define RING_SIZE 16384

static uint64_t random_u64(void)
{
	return (uint64_t)random_below(UINT32_MAX) << random_below(33);
}

/* Up to `size` - 1 bytes from `first` to `last`. */
static char *random_name(char *out, size_t size, uint8_t first, uint8_t last)
{
	size_t n = 1 + random_below(size - 1);

	out[n] = '\0';
	while (n-- > 0)
		out[n] = first + random_below(last - first + 1);
	return out;
}

static void assert_same(const Buffer *a, const Buffer *b)
{
	assert_int_equal(a->size, b->size);
	if (a->size > 0)
		assert_memory_equal(a->data, b->data, a->size);
}

typedef struct Machine {
	struct perf_event_mmap_page controls[N_RINGS];
	uint8_t contents[N_RINGS][RING_SIZE];
	/* What has been written, by event, phase and minute. */
	struct Sum {
		uint64_t weight, samples;
	} sums[N_EVENTS + 1][PHASE_RUNTIME + 1][N_MINUTES + 1];
} Machine;

static void write_random_hit(Machine *m)
{
	CLEANUP(buffer_clear) Buffer record = {};
	uint32_t ring = random_below(N_RINGS), seconds = random_below(60 * N_MINUTES);
	char comm[3];
	Hit hit = {
		.event = 1 + random_below(N_EVENTS),
		.time = seconds * NSEC_PER_SEC,
		.address = random_below(4),
		.weight = 1 + random_below(UINT32_MAX),
		.comm = random_name(comm, sizeof(comm), 0xfd, 0xff),
		.chain = { PERF_CONTEXT_KERNEL, KERNEL_TEXT + random_below(4),
			   KERNEL_TEXT + random_below(4) },
	};
	struct Sum *sum = &m->sums[hit.event][MIN(seconds / 100, PHASE_RUNTIME)][1 + seconds / 60];

	sum->weight += hit.weight;
	sum->samples++;
	write_hit(&record, &hit);
	for (size_t i = 0; i < record.size; i++)
		m->contents[ring][m->controls[ring].data_head++ % RING_SIZE] = record.data[i];
}

static void drain(Machine *m, State *state)
{
	CLEANUP(merge_clear) Merge merge = {};
	Ring all[N_RINGS];
	Rings rings = { .rings = all, .n = N_RINGS };

	for (uint32_t i = 0; i < N_RINGS; i++)
		all[i] = (Ring){ &m->controls[i], m->contents[i], RING_SIZE };
	assert_ok(merge_begin(&merge, &rings, state->positions));
	merge_start(&merge, status.time);

	for (bool more = true; more; apply(state)) {
		batch_begin(&pending, &status);
		more = merge_fill(&merge, &pending, 100 + random_below(2000));
	}
}

/* Returns the state that the next process would have. */
static State *hand_over(State *state)
{
	CLEANUP(buffer_clear) Buffer before = {};
	CLEANUP(buffer_clear) Buffer after = {};
	State *next = NULL;
	Reader in;

	state_encode(state, &before);
	in = reader_of(before.data, before.size);
	assert_ok(state_new(events, N_EVENTS, N_CPUS, &next));
	assert_ok(state_decode(next, &in, CHECKPOINT_VERSION));
	state_encode(next, &after);
	assert_same(&before, &after);

	state_free(state);
	return next;
}

static FoldBudget random_budget(void)
{
	return (FoldBudget){ random_below(30), random_below(30) };
}

TEST(any_order_of_merges_folds_and_handovers_conserves_weight)
{
	for (int round = 0; round < N_ROUNDS / 4; round++) {
		CLEANUP(state_freep) State *state = new_state();
		static const Machine nothing;
		static Machine m;

		m = nothing;
		status.time = status.boottime = N_MINUTES * NSEC_PER_MINUTE;
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			status.phase_end[phase] = (phase + 1) * 100 * NSEC_PER_SEC;

		for (int step = 0; step < 10; step++) {
			state->limits = (FoldLimits){ random_budget(),
						      random_budget(),
						      random_budget(),
						      random_below(30),
						      { random_below(400), 1000 } };
			for (uint32_t n = random_below(100); n > 0; n--)
				write_random_hit(&m);
			drain(&m, state);
			if (random_below(2))
				state = hand_over(state);
		}

		for (uint32_t i = 0; i < state->profile->entries.n; i++) {
			Entry entry = profile_entry(state->profile, i);
			struct Sum *sum =
				&m.sums[entry.key.event][entry.key.phase][entry.key.minute];

			sum->weight -= entry.weight;
			sum->samples -= entry.samples;
		}
		assert_memory_equal(m.sums, nothing.sums, sizeof(m.sums));
	}
}

static void add_random_event(Ledger *l)
{
	uint32_t position = ledger_size(l);
	LedgerEvent event = { .event.id = 15 + position, .recipe.period = random_u64() };

	random_name(event.event.name, sizeof(event.event.name), 'a', 'z');
	random_name(event.event.definition, sizeof(event.event.definition), ' ', '~');
	assert_ok(ledger_add(l, &event));
	ledger_set_start(l, position, random_u64(), random_u64());

	for (uint32_t cpu = 0; cpu < l->head.n_cpus; cpu++) {
		ledger_count(l, position, cpu)->value = random_u64();
		ledger_end_gap(l, position, cpu, random_u64());
	}
}

TEST(any_ledger_round_trips)
{
	CLEANUP(closep) int dir_fd = scratch_dir();

	for (int round = 0; round < N_ROUNDS / 4; round++) {
		CLEANUP(ledger_clear)
		Ledger saved = { .head = { { round }, 1 + random_below(20) } };
		CLEANUP(ledger_clear) Ledger loaded = { .head = saved.head };

		for (uint32_t n = round ? random_below(LEDGER_MAX_EVENTS) : LEDGER_MAX_EVENTS;
		     n > 0; n--)
			add_random_event(&saved);
		ledger_enter_phase(&saved, random_below(PHASE_RUNTIME + 1), random_u64());

		assert_ok(ledger_save(&saved, dir_fd));
		assert_ok(ledger_load(&loaded, dir_fd));
		assert_memory_equal(&loaded.head, &saved.head, sizeof(saved.head));
		assert_same(&loaded.events, &saved.events);
		assert_same(&loaded.counts, &saved.counts);
		assert_same(&loaded.gaps, &saved.gaps);
		assert_same(&loaded.joins, &saved.joins);
	}
}

TEST(the_total_of_the_gaps_is_whole_however_many_are_joined)
{
	PerfCpu *cpus[3] = {};
	Own own = { .ledger.head.n_cpus = ELEMENTSOF(cpus), .cpus = cpus };
	GapTotal expected[2] = {};
	uint64_t now = 0;

	for (size_t i = 0; i < ELEMENTSOF(expected); i++)
		assert_ok(ledger_add(&own.ledger, &(LedgerEvent){}));

	for (int i = 0; i < 5000; i++) {
		uint32_t position = random_below(2), cpu = random_below(ELEMENTSOF(cpus));
		uint64_t length = 1 + random_below(1000);

		now += random_below(1000000);
		ledger_count(&own.ledger, position, cpu)->watched = now;
		now += length;
		ledger_end_gap(&own.ledger, position, cpu, now);
		expected[position].n++;
		expected[position].time += length;
	}

	for (uint32_t position = 0; position < ELEMENTSOF(expected); position++) {
		CLEANUP(buffer_clear) Buffer list = {};
		GapTotal total = own_read_gaps(&own, position, now, &list);

		assert_true(list.size / sizeof(Gap) < total.n);
		assert_memory_equal(&total, &expected[position], sizeof(total));
	}
	ledger_clear(&own.ledger);
}

static void assert_same_ranking(const Ranking *a, const Ranking *b)
{
	assert_int_equal(ranking_size(a), ranking_size(b));
	for (uint32_t i = 0; i < ranking_size(a); i++) {
		assert_string_equal(ranking_name(a, i), ranking_name(b, i));
		assert_int_equal(ranking_weight(a, i), ranking_weight(b, i));
	}
}

static void assert_same_event(const EventReading *a, const EventReading *b)
{
	assert_true(a->count == b->count && a->samples == b->samples && a->lost == b->lost);
	assert_same_ranking(&a->tasks, &b->tasks);
	assert_same_ranking(&a->units, &b->units);
}

TEST(any_summary_round_trips_but_not_into_another_boot)
{
	static const char *const names[] = { "a", "b", "c" };
	static const uint8_t boot_id[16] = { 1 }, other_id[16] = { 2 };

	for (int round = 0; round < N_ROUNDS; round++) {
		CLEANUP(reading_clear) Reading saved = { .time = random_u64() };
		CLEANUP(reading_clear) Reading loaded = {};
		CLEANUP(buffer_clear) Buffer file = {};
		char task[PMU_COMM_SIZE];

		/* The next process may run more events. */
		assert_ok(reading_init(&saved, random_below(ELEMENTSOF(names) + 1)));
		assert_ok(reading_init(&loaded, ELEMENTSOF(names)));
		for (uint32_t i = 0; i < ELEMENTSOF(names); i++)
			loaded.events[i].name = names[i];

		for (uint32_t i = 0; i < saved.n; i++) {
			EventReading *event = &saved.events[i];

			*event =
				(EventReading){ loaded.events[i].name, random_u64(), random_u64(),
						random_u64(),	       event->tasks, event->units };
			for (uint32_t n = random_below(20); n > 0; n--)
				assert_ok(ranking_add(n % 2 ? &event->tasks : &event->units,
						      random_name(task, sizeof(task), 1, 255),
						      random_u64()));
		}

		reading_encode(&saved, boot_id, &file);
		assert_int_equal(reading_decode(&loaded, other_id, reader_of(file.data, file.size)),
				 -ESTALE);
		assert_ok(reading_decode(&loaded, boot_id, reader_of(file.data, file.size)));
		assert_int_equal(loaded.time, saved.time);
		for (uint32_t i = 0; i < saved.n; i++)
			assert_same_event(&saved.events[i], &loaded.events[i]);
	}
}

TEST(any_list_of_the_initramfs_units_round_trips)
{
	for (int round = 0; round < N_ROUNDS; round++) {
		CLEANUP(units_clear) Units units = {};
		CLEANUP(buffer_clear) Buffer text = {};
		CLEANUP(buffer_clear) Buffer again = {};
		CLEANUP(freep) char *copy = NULL;
		char name[240];

		buffer_printf(&text, "pevd-units 1\n");
		for (uint32_t n = random_below(20); n > 0; n--) {
			uintmax_t start = 1 + random_u64() / 2;

			buffer_printf(&text, "%ju %ju %u %u-%s\n", start,
				      random_below(4) ? start + random_u64() / 2 : 0,
				      random_below(2), n,
				      random_name(name, sizeof(name), ' ', 255));
		}

		units_init(&units);
		copy = strdup((const char *)text.data);
		assert_ok(units_decode(&units, copy));
		units_encode(&units, &again);
		assert_same(&again, &text);
	}
}
