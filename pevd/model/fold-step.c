/* SPDX-License-Identifier: GPL-2.0 */
#include "model/fold-step.h"

/* A new object takes a frame's room for each so many bytes of its name. */
#define NAME_BYTES_PER_FRAME 32
/* About the default clock's period. */
#define SLEEP_PER_SAMPLE (NSEC_PER_SEC / 20)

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

void folder_init(Folder *f, Profile *from, uint32_t current_minute, bool keeps_cpu_totals)
{
	table_drop_index(&from->stacks);
	table_drop_index(&from->entries);

	*f = (Folder){
		.from = from,
		.current_minute = current_minute,
		.leaves = TABLE_OF(Leaf),
		.keeps_cpu_totals = keeps_cpu_totals,
		.cpu_totals = TABLE_OF(Entry),
	};
	f->fates = allocate(f, from->entries.n, sizeof(*f->fates));
	f->frames = allocate(f, from->stacks.n / 64, sizeof(*f->frames));
	f->objects = allocate(f, from->objects.n, sizeof(*f->objects));
	if (f->frames)
		f->frames[0] = 1 << STACK_ROOT;
}

static void forget_step(Folder *f)
{
	f->n_sums = 0;
	free(TAKE_PTR(f->sum_of));
	free(TAKE_PTR(f->ranks));
}

void folder_clear(Folder *f)
{
	forget_step(f);
	free(f->fates);
	free(f->frames);
	free(f->objects);
	table_clear(&f->leaves);
	table_clear(&f->cpu_totals);
}

static unsigned int loss_of(const Profile *p, const struct EntryKey *key)
{
	unsigned int loss = key->cpu == CPU_FOLDED ? LOSE_CPU : 0;

	if (key->stack == STACK_ROOT || profile_frame(p, key->stack).object == OBJECT_FOLDED)
		return loss | LOSE_STACK | (key->unit == STRING_FOLDED ? LOSE_TASK : 0);

	return loss | (profile_stack_is_folded(p, key->stack) ? LOSE_CALLERS : 0);
}

/* Entries are added up in this step if these are equal. */
static struct EntryKey key_of_sum(const Folder *f, const struct EntryKey *whole)
{
	struct EntryKey key = folder_thin(f, *whole, f->loss);

	if (loss_leaves_leaf(f->loss)) {
		Frame leaf = profile_frame(f->from, key.stack);

		key.stack = leaf.object;
		key.address = leaf.offset;
	} else if (f->loss & LOSE_CALLERS) {
		key.stack = STACK_ROOT;
	}

	return key;
}

/* The slots have IDs of sums, plus 1. Their keys are not stored, but made again. */
static uint32_t *find_sum(const Folder *f, uint32_t *slots, uint32_t n_slots,
			  const struct EntryKey *whole)
{
	struct EntryKey key = key_of_sum(f, whole);
	uint32_t i = (hash_bytes(&key, sizeof(key)) >> 32) * n_slots >> 32;

	for (; slots[i]; i = i + 1 < n_slots ? i + 1 : 0) {
		Entry first = profile_entry(f->from, slots[i] - 1);
		struct EntryKey other = key_of_sum(f, &first.key);

		if (memcmp(&key, &other, sizeof(key)) == 0)
			break;
	}

	return &slots[i];
}

/* A sleep is one sample however long it is. So it is given those that a clock would have taken. */
static uint64_t samples_of(const Entry *entry)
{
	return entry->key.event == OFF_CPU_EVENT_ID ?
		       MAX(entry->samples, entry->weight / SLEEP_PER_SAMPLE) :
		       entry->samples;
}

/* Fills `sum_of`, and gives each sum its samples, as far as 32 bits go. */
static void add_up(Folder *f, FoldSource source, uint32_t *samples)
{
	uint32_t n = f->from->entries.n, n_slots = 1;
	CLEANUP(freep) uint32_t *slots = NULL;

	for (uint32_t i = 0; i < n; i++)
		n_slots += !f->fates[i];
	n_slots += n_slots / 2;
	slots = allocate(f, n_slots, sizeof(*slots));

	for (uint32_t i = 0; i < n && f->error == 0; i++) {
		uint32_t *slot, *sum;
		Entry entry;

		if (f->fates[i])
			continue;

		entry = profile_entry(f->from, i);
		if (event_is_cpu_total(entry.key.event) != (source == SOURCE_CPU_TOTALS) ||
		    loss_of(f->from, &entry.key) & ~f->loss)
			continue;

		slot = find_sum(f, slots, n_slots, &entry.key);
		f->n_sums += *slot == 0;
		f->sum_of[i] = *slot = *slot ?: i + 1;
		sum = &samples[*slot - 1];
		*sum += MIN(samples_of(&entry), UINT32_MAX - *sum);
	}
}

/* Puts the sums with the highest values first, and keeps the order of equals. */
static void sort_ranks(Folder *f, const uint32_t *values)
{
	CLEANUP(freep) uint32_t *spare = allocate(f, f->n_sums, sizeof(*spare));
	uint32_t varying = 0;

	for (uint32_t i = 0; i < f->n_sums && f->error == 0; i++)
		varying |= values[f->ranks[i]] ^ values[f->ranks[0]];

	for (unsigned int shift = 0; shift < 32 && varying >> shift; shift += 8) {
		uint32_t starts[256 + 1] = {}, *sorted = spare;

		for (uint32_t i = 0; i < f->n_sums; i++)
			starts[(~values[f->ranks[i]] >> shift & 255) + 1]++;
		for (size_t digit = 1; digit < 256; digit++)
			starts[digit] += starts[digit - 1];
		for (uint32_t i = 0; i < f->n_sums; i++)
			sorted[starts[~values[f->ranks[i]] >> shift & 255]++] = f->ranks[i];

		spare = f->ranks;
		f->ranks = sorted;
	}
}

static struct EntryKey key_at(const Folder *f, uint32_t id)
{
	return folder_thin(f, profile_entry(f->from, id).key, f->loss);
}

/* By samples, which unlike weights compare across events. Among equals the newer minute goes first. */
static void rank_sums(Folder *f, const uint32_t *samples)
{
	/* A sum's own place in `sum_of` is known, so for now it can hold the sum's minute. */
	uint32_t *minutes = f->sum_of;

	f->ranks = allocate(f, f->n_sums, sizeof(*f->ranks));
	if (f->error)
		return;

	for (uint32_t id = 0, n = 0; n < f->n_sums; id++)
		if (f->sum_of[id] == id + 1) {
			f->ranks[n++] = id;
			minutes[id] = key_at(f, id).minute;
		}

	sort_ranks(f, minutes);
	sort_ranks(f, samples);
	for (uint32_t i = 0; i < f->n_sums; i++)
		f->sum_of[f->ranks[i]] = f->ranks[i] + 1;
}

void folder_begin_step(Folder *f, FoldSource source, unsigned int loss)
{
	CLEANUP(freep) uint32_t *samples = NULL;

	folder_end_step(f);
	f->loss = loss;
	f->sum_of = allocate(f, f->from->entries.n, sizeof(*f->sum_of));
	samples = allocate(f, f->from->entries.n, sizeof(*samples));
	if (!f->sum_of || !samples || f->error)
		return;

	add_up(f, source, samples);
	rank_sums(f, samples);
}

static void add_cpu_total(Folder *f, const Entry *entry)
{
	struct EntryKey key = folder_thin(f, entry->key, LOSE_STACK);
	Entry *total;
	int position;

	key.stack = STACK_ROOT;
	key.event = event_cpu_total(key.event);
	position = TABLE_ADD(&f->cpu_totals, Entry, &key);
	if (!check(f, position))
		return;

	total = table_at(&f->cpu_totals, position);
	total->weight += entry->weight;
	total->samples += entry->samples;
}

void folder_end_step(Folder *f)
{
	for (uint32_t i = 0; f->sum_of && i < f->from->entries.n && f->error == 0; i++) {
		PackedEntry *entries = table_at(&f->from->entries, 0);
		uint32_t sum = f->sum_of[i] - 1;
		Entry entry;

		if (f->sum_of[i] == 0 || !f->fates[sum])
			continue;

		f->fates[i] = f->fates[sum];
		entries[i].key.stack = entries[sum].key.stack;
		entry = profile_entry(f->from, i);
		if (f->keeps_cpu_totals && f->loss & LOSE_CPU && entry.key.cpu != CPU_FOLDED)
			add_cpu_total(f, &entry);
	}

	forget_step(f);
}

void folder_add_cpu_totals(Folder *f)
{
	uint32_t n = f->from->entries.n;
	uint8_t *fates = f->error ? NULL : realloc(f->fates, n + f->cpu_totals.n + 1);

	if (!check(f, fates ? 0 : -ENOMEM) || !fates)
		return;

	f->fates = fates;
	memset(fates + n, 0, f->cpu_totals.n);
	for (uint32_t i = 0; i < f->cpu_totals.n && f->error == 0; i++)
		check(f, profile_append_entry(f->from, table_at(&f->cpu_totals, i)));
	table_clear(&f->cpu_totals);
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

/* These two take their frames from those that are left, or return -ENOSPC. */
static int keep_stack(Folder *f, uint32_t stack, uint32_t *frames)
{
	uint32_t cost = 0, last_object = UINT32_MAX;
	Frame frame;

	for (uint32_t id = stack; !folder_keeps_frame(f, id); id = frame.caller) {
		frame = profile_frame(f->from, id);
		cost += frame.object == last_object ? 1 : cost_of(f, frame.object);
		if (cost > *frames)
			return -ENOSPC;
		last_object = frame.object;
	}

	*frames -= cost;
	for (uint32_t id = stack; !folder_keeps_frame(f, id); id = frame.caller) {
		frame = profile_frame(f->from, id);
		f->frames[id / 64] |= UINT64_C(1) << id % 64;
		f->objects[frame.object] = true;
	}

	return 0;
}

static int keep_leaf(Folder *f, uint32_t *stack, uint32_t *frames)
{
	Frame frame = profile_frame(f->from, *stack);
	struct LeafKey key = { frame.object, frame.offset, frame.offset >> 32 };
	uint32_t cost = TABLE_FIND(&f->leaves, Leaf, &key) ? 0 : cost_of(f, frame.object);
	int position = cost > *frames ? -ENOSPC : table_add(&f->leaves, &key);

	if (position < 0)
		return position;

	*frames -= cost;
	*stack = position;
	f->objects[frame.object] = true;
	return 0;
}

static int keep_sum(Folder *f, uint32_t id, uint32_t *frames)
{
	uint32_t *stack = &((PackedEntry *)table_at(&f->from->entries, id))->key.stack;
	int r = 0;

	if (loss_leaves_leaf(f->loss))
		r = keep_leaf(f, stack, frames);
	else if (!(f->loss & LOSE_CALLERS))
		r = keep_stack(f, *stack, frames);

	if (r == 0)
		f->fates[id] = FATE_KEPT | f->loss;
	return r;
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
		uint32_t id = f->ranks[i], frames = budget->frames;
		struct EntryKey key = key_at(f, id);
		FoldBudget *spent;
		int r;

		if (f->fates[id] || !(group_of(f, &key) & groups))
			continue;

		r = TABLE_ADD(&units, Spent, &(uint64_t){ key.unit });
		if (!check(f, r))
			break;

		spent = &((Spent *)table_at(&units, r))->amount;
		if (spent->entries > share.entries || spent->frames > share.frames) {
			held_back = true;
			continue;
		}

		r = keep_sum(f, id, &budget->frames);
		*lacks_frames |= r == -ENOSPC;
		if (r == -ENOSPC || !check(f, r))
			continue;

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
