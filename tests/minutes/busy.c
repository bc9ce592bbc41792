/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A hard load. Each service has its own functions, and call paths that are 24 deep, the lowest of which
 * are taken far more often. Every task moves between all the CPUs.
 */

#include "tool.h"

#define N_UNITS 12
#define N_COUNTERS 18
#define N_FUNCTIONS 2000
#define DEPTH 24
#define MINUTES 5

typedef struct Load {
	uint32_t cpus, hz, paths;
	uint64_t seed;
	uint64_t weights[N_UNITS];
} Load;

static uint32_t draw(Load *l, uint32_t n)
{
	return (hash_mix(hash_mix(0, ++l->seed), 1) >> 16) % n;
}

/* Paths share their callers as far as their numbers share their highest bits. */
static int add_path(Profile *p, uint32_t unit, uint32_t path)
{
	static const char *const words[] = { "read",  "parse", "flush", "index", "queue", "table",
					     "cache", "event", "merge", "alloc", "frame", "token",
					     "route", "check", "state", "write" };
	int stack = STACK_ROOT;

	for (uint32_t depth = 0; depth < DEPTH && stack >= 0; depth++) {
		uint32_t n =
			hash_mix(hash_mix(depth, path >> (DEPTH - 1 - depth)), 1) % N_FUNCTIONS;
		uint64_t letters = hash_mix(hash_mix(unit, n), 2);
		char name[64], file[32];

		snprintf(name, sizeof(name), "%s_%s_%s_%" PRIu32, words[letters % 16],
			 words[letters / 16 % 16], words[letters / 256 % 16], n % 100);
		snprintf(file, sizeof(file), "/usr/bin/service%" PRIu32, unit);
		stack = named_add_frame(p, stack, name, file, false);
	}

	return stack;
}

typedef struct Path {
	uint64_t key;
	int stack;
} Path;

static int add_sample(Load *l, HistoryChunk *c, Table *paths, uint32_t cpu)
{
	uint32_t unit = draw(l, draw(l, N_UNITS) + 1),
		 path = draw(l, (l->paths >> draw(l, 13)) + 1);
	int position = table_add(paths, &(uint64_t){ (uint64_t)unit << 32 | path });
	struct EntryKey key = { .event = 1, .cpu = cpu, .minute = c->slices.n };
	Path *known_path = position < 0 ? NULL : table_at(paths, position);
	char name[32];

	if (!known_path)
		return -ENOMEM;

	key.stack = known_path->stack = known_path->stack ?: add_path(c->profile, unit, path);
	snprintf(name, sizeof(name), "service%" PRIu32, unit);
	key.task = pool_add(&c->profile->strings, name);
	snprintf(name, sizeof(name), "service%" PRIu32 ".service", unit);
	key.unit = pool_add(&c->profile->strings, name);

	l->weights[unit] += NSEC_PER_SEC / l->hz;
	return profile_add_entry(c->profile, &key, NSEC_PER_SEC / l->hz, 1) < 0 ? -ENOMEM : 0;
}

static void add_counts(Load *l, HistoryChunk *c)
{
	for (uint32_t event = 0; event < c->events.n; event++) {
		HistoryTally t = {};

		for (uint32_t cpu = 0; cpu < l->cpus; cpu++) {
			int64_t n = event == 0 ? NSEC_PER_MINUTE - draw(l, 1 << 24) :
						 draw(l, 1U << event);

			list_add(&c->arena, &t.per_cpu, n);
			t.count += n;
		}
		list_add(&c->arena, &c->counts, { c->slices.n - 1, event, t });
	}
}

static int fill(Load *l, HistoryChunk *c, int64_t start)
{
	CLEANUP(table_clear) Table paths = TABLE_OF(Path);
	int r = history_chunk_add_event(
		c, &(HistoryEvent){ "cpu_clock", "cpu-clock,hz=19,stack",
				    HISTORY_EVENT_NS | HISTORY_EVENT_SAMPLED, UNKNOWN });

	for (int i = 1; i < N_COUNTERS && r >= 0; i++) {
		const char *name = arena_printf(&c->arena, "counter%d", i);

		r = history_chunk_add_event(c, &(HistoryEvent){ name, name, 0, UNKNOWN });
	}

	for (int minute = 0; minute < MINUTES && r >= 0; minute++, start += NSEC_PER_MINUTE) {
		list_add(&c->arena, &c->slices,
			 { start, start + NSEC_PER_MINUTE, PHASE_RUNTIME, false });
		add_counts(l, c);
		for (uint32_t i = 0; i < l->cpus * l->hz * 60 && r >= 0; i++)
			r = add_sample(l, c, &paths, i % l->cpus);
	}

	return MIN(r, 0);
}

int write_busy(const char *folder, char **words)
{
	const char *boot_id = option(words, "boot", "b0000000000000000000000000000001");
	int64_t start = to_ns(option(words, "after", "0")) * 3600;
	int64_t end = start + to_ns(option(words, "hours", "168")) * 3600;
	HistoryLimits limits = { to_ns(option(words, "age", "604800")),
				 strtoull(option(words, "bytes", "134217728"), NULL, 10) };
	Load l = {
		.seed = start,
		.cpus = strtoul(option(words, "cpus", "8"), NULL, 10),
		.hz = strtoul(option(words, "hz", "19"), NULL, 10),
		.paths = strtoul(option(words, "paths", "65536"), NULL, 10),
	};
	CLEANUP(history_writer_freep) HistoryWriter *w = NULL;
	int r = history_writer_new(folder, limits, &w);

	for (int64_t time = start; time < end && r == 0; time += MINUTES * NSEC_PER_MINUTE) {
		CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;

		r = history_chunk_new(boot_id, &c);
		if (r != 0)
			return r;

		list_add(&c->arena, &c->clocks, { 0, to_ns(option(words, "wall", "1798761600")) });
		r = fill(&l, c, time)			?:
			    history_writer_append(w, c) ?:
							  history_writer_tidy(w, boot_id);
		if (option(words, "sync", NULL))
			sync();
	}

	for (int unit = 0; unit < N_UNITS; unit++)
		printf("service%d.service %" PRIu64 "\n", unit, l.weights[unit]);
	return r;
}
