/* SPDX-License-Identifier: GPL-2.0 */
#include "model/fold-step.h"

/* A new object takes a frame's room for each so many bytes of its name. */
#define NAME_BYTES_PER_FRAME 32

typedef struct FoldRank {
	uint64_t samples;
	uint32_t minute, position;
} FoldRank;

/* An innermost frame. Where only that is kept, its position stands in a sum's key for the stack. */
typedef struct Leaf {
	struct StackKey key;
	uint64_t copy;
} Leaf;

typedef struct Spent {
	uint64_t key; /* a unit */
	FoldBudget amount;
} Spent;

/* Returns whether all has gone well so far. */
static bool check(Folder *f, int r)
{
	if (r < 0 && f->error == 0)
		f->error = r;

	return f->error == 0;
}

static void *allocate(Folder *f, size_t n, size_t size)
{
	void *memory = calloc(n + 1, size);

	check(f, memory ? 0 : -ENOMEM);
	return memory;
}

/* Returns the sum's position. */
static int add_up(Table *sums, const struct EntryKey *key, const Entry *entry)
{
	int position = TABLE_ADD(sums, Entry, key);
	Entry *sum;

	if (position < 0)
		return position;

	sum = table_at(sums, position);
	sum->weight += entry->weight;
	sum->samples += entry->samples;
	return position;
}

void folder_init(Folder *f, const Profile *from, uint32_t current_minute, bool keeps_cpu_totals)
{
	*f = (Folder){
		.from = from,
		.current_minute = current_minute,
		.leaves = TABLE_OF(Leaf),
		.samples.entries = &from->entries,
		.keeps_cpu_totals = keeps_cpu_totals,
		.cpu_totals = TABLE_OF(Entry),
	};
	f->stacks = allocate(f, from->stacks.n, sizeof(*f->stacks));
	f->objects = allocate(f, from->objects.n, sizeof(*f->objects));
	f->samples.placed = allocate(f, from->entries.n, sizeof(bool));
	check(f, profile_new(&f->to));

	for (uint32_t i = 0; i < from->entries.n && f->error == 0; i++) {
		const Entry *entry = profile_entry(from, i);

		f->samples.placed[i] = event_is_cpu_total(entry->key.event);
		if (f->samples.placed[i])
			check(f, add_up(&f->cpu_totals, &entry->key, entry));
	}
}

static void forget_step(Folder *f)
{
	f->source = NULL;
	f->n_sums = 0;
	free(TAKE_PTR(f->sums));
	free(TAKE_PTR(f->sum_of));
	free(TAKE_PTR(f->ranks));
	free(TAKE_PTR(f->kept));
}

void folder_clear(Folder *f)
{
	forget_step(f);
	profile_free(f->to);
	free(f->stacks);
	free(f->objects);
	free(f->samples.placed);
	table_clear(&f->leaves);
	table_clear(&f->cpu_totals);
	buffer_clear(&f->path);
}

static unsigned int loss_of(const Profile *p, const struct EntryKey *key)
{
	unsigned int loss = key->cpu == CPU_FOLDED ? LOSE_CPU : 0;

	if (key->stack == STACK_ROOT || profile_stack(p, key->stack)->key.object == OBJECT_FOLDED)
		return loss | LOSE_STACK | (key->unit == STRING_FOLDED ? LOSE_TASK : 0);

	return loss | (profile_stack_is_folded(p, key->stack) ? LOSE_CALLERS : 0);
}

static struct EntryKey thin(Folder *f, struct EntryKey key, unsigned int loss)
{
	if (key.minute + PROFILE_RECENT_MINUTES < f->current_minute)
		key.minute = 0;
	if (loss & LOSE_CPU)
		key.cpu = CPU_FOLDED;
	if (loss & LOSE_TASK)
		key.task = key.unit = STRING_FOLDED;
	if (loss & LOSE_CALLERS)
		key.address = key.initcall = 0;

	if ((loss & LOSE_STACK) == LOSE_STACK) {
		key.stack = STACK_ROOT;
	} else if (loss & LOSE_CALLERS) {
		struct StackKey leaf = profile_stack(f->from, key.stack)->key;
		int position;

		leaf.caller = STACK_ROOT;
		position = TABLE_ADD(&f->leaves, Leaf, &leaf);
		key.stack = check(f, position) ? position : 0;
	}

	return key;
}

/* By samples, which unlike weights compare across events. Among equals the newer minute goes first. */
static int compare_ranks(const void *left, const void *right)
{
	const FoldRank *a = left, *b = right;

	return COMPARE(b->samples, a->samples)	     ?:
		       COMPARE(b->minute, a->minute) ?:
						       COMPARE(a->position, b->position);
}

static void rank_sums(Folder *f)
{
	f->ranks = allocate(f, f->n_sums, sizeof(*f->ranks));
	f->kept = allocate(f, f->n_sums, sizeof(*f->kept));
	if (f->error)
		return;

	for (uint32_t i = 0; i < f->n_sums; i++) {
		const Entry *sum = &f->sums[i];

		f->ranks[i] = (FoldRank){ sum->samples, sum->key.minute, i };
	}
	qsort(f->ranks, f->n_sums, sizeof(*f->ranks), compare_ranks);
}

void folder_begin_step(Folder *f, FoldSource *source, unsigned int loss)
{
	Table sums = TABLE_OF(Entry);

	folder_end_step(f);
	f->source = source;
	f->loss = loss;
	f->sum_of = allocate(f, source->entries->n, sizeof(*f->sum_of));

	for (uint32_t i = 0; i < source->entries->n && f->error == 0; i++) {
		const Entry *entry = table_at(source->entries, i);
		struct EntryKey key;
		int position;

		if (source->placed[i] || loss_of(f->from, &entry->key) & ~loss)
			continue;

		key = thin(f, entry->key, loss);
		position = add_up(&sums, &key, entry);
		if (check(f, position))
			f->sum_of[i] = position + 1;
	}

	f->n_sums = sums.n;
	f->sums = (Entry *)TAKE_PTR(sums.items.data);
	table_clear(&sums);
	rank_sums(f);
}

void folder_end_step(Folder *f)
{
	for (uint32_t i = 0; f->source && i < f->source->entries->n && f->error == 0; i++) {
		const Entry *entry = table_at(f->source->entries, i);
		struct EntryKey total;

		if (f->sum_of[i] == 0 || !f->kept[f->sum_of[i] - 1])
			continue;

		f->source->placed[i] = true;
		if (!f->keeps_cpu_totals || !(f->loss & LOSE_CPU) || entry->key.cpu == CPU_FOLDED)
			continue;

		total = thin(f, entry->key, LOSE_STACK);
		total.event = event_cpu_total(total.event);
		check(f, add_up(&f->cpu_totals, &total, entry));
	}

	forget_step(f);
}

/* Or else long paths, which anyone can make, would leave no room for other names. */
static uint32_t cost_of(const Folder *f, uint32_t object)
{
	size_t length;

	if (object < N_FIXED_OBJECTS || f->objects[object])
		return 1;

	length = strlen(profile_string(f->from, profile_object(f->from, object)->key.name));
	return 1 + length / NAME_BYTES_PER_FRAME;
}

static int copy_frame(Folder *f, uint32_t caller, const struct StackKey *key)
{
	int object = (int)f->objects[key->object] ?:
						    profile_copy_object(f->to, f->from, key->object);

	if (object < 0)
		return object;

	f->objects[key->object] = object;
	return profile_add_frame(f->to, caller, object, key->offset);
}

/* These two return the copy's ID, or -ENOSPC if that would take more frames than are left. */
static int copy_stack(Folder *f, uint32_t id, uint32_t *frames)
{
	uint32_t cost = 0, last_object = UINT32_MAX;

	f->path.size = 0;
	for (uint32_t i = id; i != STACK_ROOT && f->stacks[i] == STACK_ROOT;) {
		const struct StackKey *key = &profile_stack(f->from, i)->key;

		cost += key->object == last_object ? 1 : cost_of(f, key->object);
		if (cost > *frames)
			return -ENOSPC;

		buffer_put(&f->path, &i, sizeof(i));
		last_object = key->object;
		i = key->caller;
	}
	if (f->path.error)
		return f->path.error;

	*frames -= cost;
	for (size_t n = f->path.size / sizeof(id); n-- > 0;) {
		uint32_t next = ((const uint32_t *)f->path.data)[n];
		const struct StackKey *key = &profile_stack(f->from, next)->key;
		int copy = copy_frame(f, f->stacks[key->caller], key);

		if (copy < 0)
			return copy;
		f->stacks[next] = copy;
	}

	return (int)f->stacks[id];
}

static int copy_leaf(Folder *f, uint32_t folded, Leaf *leaf, uint32_t *frames)
{
	uint32_t cost = cost_of(f, leaf->key.object);
	int copy;

	if (leaf->copy)
		return (int)leaf->copy;
	if (cost > *frames)
		return -ENOSPC;

	*frames -= cost;
	copy = copy_frame(f, folded, &leaf->key);
	leaf->copy = MAX(copy, 0);
	return copy;
}

static int copy_sum(Folder *f, const Entry *sum, uint32_t *frames)
{
	struct EntryKey key = sum->key;
	int stack = f->loss & LOSE_CALLERS ?
			    profile_add_frame(f->to, STACK_ROOT, OBJECT_FOLDED, 0) :
			    copy_stack(f, key.stack, frames);
	int task, unit;

	if (stack >= 0 && (f->loss & LOSE_STACK) == LOSE_CALLERS)
		stack = copy_leaf(f, stack, table_at(&f->leaves, key.stack), frames);
	if (stack < 0)
		return stack;

	task = profile_copy_string(f->to, f->from, key.task);
	unit = profile_copy_string(f->to, f->from, key.unit);
	if (task < 0 || unit < 0)
		return -ENOMEM;

	key.task = task;
	key.unit = unit;
	key.stack = stack;
	return profile_add_entry(f->to, &key, sum->weight, sum->samples);
}

static unsigned int group_of(const Folder *f, const struct EntryKey *key)
{
	if (key->phase != PHASE_RUNTIME)
		return GROUP_BOOT;
	if (key->minute == 0)
		return GROUP_OLDER;

	return key->minute + FOLD_LATEST_MINUTES < f->current_minute ? GROUP_HOUR & ~GROUP_LATEST :
								       GROUP_LATEST;
}

/* A unit gets no more once it has had `share`. Returns whether that has held any back. */
static bool keep_round(Folder *f, unsigned int groups, FoldBudget *budget, FoldBudget share,
		       bool *lacks_frames)
{
	CLEANUP(table_clear) Table units = TABLE_OF(Spent);
	bool held_back = false;

	for (uint32_t i = 0; i < f->n_sums && budget->entries > 0 && f->error == 0; i++) {
		uint32_t position = f->ranks[i].position, frames = budget->frames;
		const Entry *sum = &f->sums[position];
		FoldBudget *spent;
		int r;

		if (f->kept[position] || !(group_of(f, &sum->key) & groups))
			continue;

		r = TABLE_ADD(&units, Spent, &(uint64_t){ sum->key.unit });
		if (!check(f, r))
			break;

		spent = &((Spent *)table_at(&units, r))->amount;
		if (spent->entries > share.entries || spent->frames > share.frames) {
			held_back = true;
			continue;
		}

		r = copy_sum(f, sum, &budget->frames);
		*lacks_frames |= r == -ENOSPC;
		if (r == -ENOSPC || !check(f, r))
			continue;

		f->kept[position] = true;
		budget->entries--;
		spent->entries++;
		spent->frames += frames - budget->frames;
	}

	return held_back;
}

/* Anyone can make stacks that are deep and all different. Past half, the other units go first. */
bool folder_keep(Folder *f, unsigned int groups, FoldBudget *budget)
{
	FoldBudget half = { budget->entries / 2, budget->frames / 2 };
	bool lacks_frames = false;

	if (keep_round(f, groups, budget, half, &lacks_frames))
		keep_round(f, groups, budget, *budget, &lacks_frames);

	return lacks_frames;
}
