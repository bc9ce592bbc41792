/* SPDX-License-Identifier: GPL-2.0 */
#include "history/thin.h"

/* How much of an entry is kept. Each includes those before it. */
typedef enum Level {
	LEVEL_WEIGHT,
	LEVEL_UNIT,
	LEVEL_TASK,
	LEVEL_LEAF,
	LEVEL_STACK,
	N_LEVELS,
} Level;

/* In eighths of the budget: what a level and those before it may take. */
static const size_t shares[N_LEVELS] = { 0, 2, 3, 5, 8 };

/* The entries that are alike at some level, whatever their slices. */
typedef struct Group {
	struct GroupKey {
		uint32_t parent; /* its position at the level before */
		uint32_t value;
	} key;
	uint32_t first; /* entry, plus 1; the others follow by `next` */
	uint32_t rows; /* about how many slices they are in */
	uint64_t slices; /* a bit for each, modulo 64 */
	float samples, unit_samples;
} Group;

typedef struct Rank {
	float score;
	uint32_t group;
} Rank;

typedef struct Thinner {
	NamedCopier *copier;
	uint8_t *levels; /* by entry */
	uint32_t *parents, *next;
	float *unit_samples;
	size_t size; /* of the target, to begin with */
	size_t promised; /* for entries that have not been added yet */
} Thinner;

size_t thin_size(const Profile *p)
{
	return (size_t)p->entries.n * 3 / 2 + (size_t)p->stacks.n * 2 + (size_t)p->objects.n * 2 +
	       (size_t)p->contexts.n + p->strings.bytes.size / 2;
}

static void thinner_clear(Thinner *t)
{
	free(t->levels);
	free(t->parents);
	free(t->next);
	free(t->unit_samples);
}

static int copy_entry(NamedCopier *c, uint32_t id, Level level)
{
	Entry e = profile_entry(c->from, id);
	int unit = level >= LEVEL_UNIT ? named_copy_string(c, e.key.unit) : STRING_FOLDED;
	int task = level >= LEVEL_TASK ? named_copy_string(c, e.key.task) : STRING_FOLDED;
	int stack = level == LEVEL_STACK ? named_copy_stack(c, e.key.stack) :
		    level == LEVEL_LEAF	 ? named_copy_leaf(c, e.key.stack) :
					   named_add_folded(c->to);

	if (unit < 0 || task < 0 || stack < 0)
		return -ENOMEM;

	e.key.unit = unit;
	e.key.task = task;
	e.key.stack = stack;
	return profile_add_entry(c->to, &e.key, e.weight, e.samples) < 0 ? -ENOMEM : 0;
}

static uint32_t value_at(const Profile *p, const struct EntryKey *key, Level level)
{
	switch (level) {
	case LEVEL_UNIT:
		return key->unit;
	case LEVEL_TASK:
		return key->task;
	case LEVEL_LEAF:
		return profile_frame(p, key->stack).object;
	default:
		return key->stack;
	}
}

/* Of the entries that have reached the level before. */
static int make_groups(Thinner *t, Level level, Table *groups)
{
	const Profile *p = t->copier->from;

	for (uint32_t id = 0; id < p->entries.n; id++) {
		Entry e;
		Group *g;
		int position;

		if (t->levels[id] != level - 1)
			continue;

		e = profile_entry(p, id);
		position = TABLE_ADD(
			groups, Group,
			(&(struct GroupKey){ level == LEVEL_UNIT ?
						     (uint32_t)e.key.event << 16 | e.key.cpu :
						     t->parents[id],
					     value_at(p, &e.key, level) }));
		if (position < 0)
			return position;

		g = table_at(groups, position);
		g->rows += !(g->slices >> e.key.minute % 64 & 1);
		g->slices |= UINT64_C(1) << e.key.minute % 64;
		g->samples += (float)MAX(e.samples, 1U);
		g->unit_samples = t->unit_samples[id];
		t->parents[id] = position;
		t->next[id] = g->first;
		g->first = id + 1;
	}

	return 0;
}

/* Among equals it is as good as chance, so that no part of the time is preferred. */
static int compare_ranks(const void *left, const void *right)
{
	const Rank *a = left, *b = right;

	return COMPARE(b->score, a->score) ?:
					     COMPARE(a->group * HASH_FACTOR, b->group * HASH_FACTOR);
}

/* A stack's entries are added at once. Of the others only the name is, for they may yet get further. */
static int admit(Thinner *t, const Group *g, Level level)
{
	int r = 0;

	if (level != LEVEL_STACK) {
		t->promised += g->rows + 1;
		r = level == LEVEL_LEAF ? named_copy_object(t->copier, g->key.value) :
					  named_copy_string(t->copier, g->key.value);
	}

	for (uint32_t next = g->first; next > 0 && r >= 0; next = t->next[next - 1]) {
		t->levels[next - 1] = level;
		if (level == LEVEL_UNIT)
			t->unit_samples[next - 1] = g->samples;
		if (level == LEVEL_STACK)
			r = copy_entry(t->copier, next - 1, level);
	}

	return MIN(r, 0);
}

static int fill_level(Thinner *t, Level level, size_t limit)
{
	CLEANUP(table_clear) Table groups = TABLE_OF(Group);
	CLEANUP(freep) Rank *ranks = NULL;
	int r = make_groups(t, level, &groups);

	ranks = r < 0 ? NULL : calloc(groups.n + 1, sizeof(*ranks));
	if (!ranks)
		return -ENOMEM;

	for (uint32_t i = 0; i < groups.n; i++) {
		const Group *g = table_at(&groups, i);

		ranks[i] = (Rank){ g->samples, i };
		if (level >= LEVEL_LEAF)
			ranks[i].score *= g->samples / g->unit_samples;
	}
	qsort(ranks, groups.n, sizeof(*ranks), compare_ranks);

	for (uint32_t i = 0; i < groups.n && r == 0; i++) {
		if (thin_size(t->copier->to) - t->size + t->promised >= limit)
			break;
		r = admit(t, table_at(&groups, ranks[i].group), level);
	}

	return r;
}

int thin_copy(NamedCopier *copier, size_t budget)
{
	CLEANUP(thinner_clear) Thinner t = { .copier = copier, .size = thin_size(copier->to) };
	uint32_t n = copier->from->entries.n;
	int r = 0;

	if (budget == THIN_NO_LIMIT) {
		for (uint32_t id = 0; id < n && r == 0; id++)
			r = copy_entry(copier, id, LEVEL_STACK);
		return r;
	}

	t.levels = calloc(n + 1, sizeof(*t.levels));
	t.parents = calloc(n + 1, sizeof(*t.parents));
	t.next = calloc(n + 1, sizeof(*t.next));
	t.unit_samples = calloc(n + 1, sizeof(*t.unit_samples));
	if (!t.levels || !t.parents || !t.next || !t.unit_samples)
		return -ENOMEM;

	for (Level level = LEVEL_UNIT; level < N_LEVELS && r == 0; level++)
		r = fill_level(&t, level, budget / 8 * shares[level]);
	for (uint32_t id = 0; id < n && r == 0; id++)
		if (t.levels[id] != LEVEL_STACK)
			r = copy_entry(copier, id, t.levels[id]);

	return r;
}

typedef struct Runner {
	struct RunnerKey {
		uint32_t event, unit, task;
	} key;
	uint32_t cpu; /* plus 1; CPU_FOLDED stands for several */
} Runner;

static Runner *runner_of(Table *runners, const struct EntryKey *key)
{
	int position = TABLE_ADD(runners, Runner,
				 (&(struct RunnerKey){ key->event, key->unit, key->task }));

	return position < 0 ? NULL : table_at(runners, position);
}

int thin_drop_cpus(Profile *p)
{
	uint32_t n = p->entries.n;
	CLEANUP(table_clear) Table runners = TABLE_OF(Runner);
	CLEANUP(freep) Entry *entries = calloc(n + 1, sizeof(*entries));
	int folded = named_add_folded(p), r = entries ? folded : -ENOMEM;

	for (uint32_t id = 0; id < n && r >= 0; id++) {
		Runner *runner;

		entries[id] = profile_entry(p, id);
		runner = runner_of(&runners, &entries[id].key);
		if (!runner)
			return -ENOMEM;
		runner->cpu = runner->cpu == 0 || runner->cpu == entries[id].key.cpu + 1U ?
				      entries[id].key.cpu + 1U :
				      CPU_FOLDED + 1U;
	}

	profile_drop_entries(p);
	for (Entry *e = entries; r >= 0 && e < entries + n; e++) {
		const Runner *runner = runner_of(&runners, &e->key);
		struct EntryKey total = e->key;

		total.stack = folded;
		total.task = STRING_FOLDED;
		if (event_is_cpu_total(total.event)) {
			e->key = total;
		} else if (runner && runner->cpu != total.cpu + 1U) {
			total.event = event_cpu_total(total.event);
			e->key.cpu = CPU_FOLDED;
			r = profile_add_entry(p, &total, e->weight, e->samples);
		}
		if (r >= 0)
			r = profile_add_entry(p, &e->key, e->weight, e->samples);
	}

	return MIN(r, 0);
}
