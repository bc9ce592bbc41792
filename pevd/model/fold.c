/* SPDX-License-Identifier: GPL-2.0 */
#include "model/fold.h"

const FoldLimits fold_default_limits = {
	.boot = { .entries = 24 << 10, .frames = 56 << 10 },
	.recent = { .entries = 20 << 10, .frames = 40 << 10 },
	.older = { .entries = 8 << 10, .frames = 16 << 10 },
	.stackless = 8 << 10,
	.full = { .entries = 80 << 10, .frames = 160 << 10 },
};

typedef struct Folder {
	const Profile *from;
	Profile *to;
	uint32_t *stacks; /* ID in `from` to ID in `to`; STACK_ROOT if not copied */
	Buffer path; /* scratch for copy_stack() */
} Folder;

static void folder_clear(Folder *f)
{
	profile_free(f->to);
	free(f->stacks);
	buffer_clear(&f->path);
}

/* Returns the copy's ID, or -ENOSPC if that would take more frames than `budget` has left. */
static int copy_stack(Folder *f, uint32_t id, FoldBudget *budget)
{
	const uint32_t *path;
	size_t n;

	f->path.size = 0;
	for (uint32_t i = id; i != STACK_ROOT && f->stacks[i] == STACK_ROOT;
	     i = profile_stack(f->from, i)->key.caller)
		buffer_put(&f->path, &i, sizeof(i));
	if (f->path.error)
		return f->path.error;

	path = (const uint32_t *)f->path.data;
	n = f->path.size / sizeof(*path);
	if (budget->entries == 0 || n > budget->frames)
		return -ENOSPC;
	budget->entries--;
	budget->frames -= n;

	while (n-- > 0) {
		const struct StackKey *key = &profile_stack(f->from, path[n])->key;
		int object = profile_copy_object(f->to, f->from, key->object);
		int copy = object < 0 ? object :
					profile_add_frame(f->to, f->stacks[key->caller], object,
							  key->offset);

		if (copy < 0)
			return copy;
		f->stacks[path[n]] = copy;
	}

	return (int)f->stacks[id];
}

/* Add `entry`, whose strings are those of the old profile, with a stack of the new one. */
static int copy_entry(Folder *f, const Entry *entry, uint32_t stack)
{
	int task = profile_copy_string(f->to, f->from, entry->key.task);
	int unit = profile_copy_string(f->to, f->from, entry->key.unit);
	struct EntryKey key = entry->key;

	if (task < 0 || unit < 0)
		return -ENOMEM;

	key.task = task;
	key.unit = unit;
	key.stack = stack;
	return profile_add_entry(f->to, &key, entry->weight, entry->samples);
}

static int merge_entry(Table *entries, const struct EntryKey *key, const Entry *entry)
{
	int position = table_add(entries, key);
	Entry *sum;

	if (position < 0)
		return position;

	sum = table_at(entries, position);
	sum->weight += entry->weight;
	sum->samples += entry->samples;
	return 0;
}

/* By samples, which unlike weights compare across events. Among equals the newer goes first. */
static int compare_entries(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	return COMPARE(b->samples, a->samples) ?: COMPARE(b->key.minute, a->key.minute);
}

/* The table can only be walked afterwards. */
static void sort_entries(Table *entries)
{
	if (entries->n > 0)
		qsort(entries->items.data, entries->n, sizeof(Entry), compare_entries);
}

static int merge_old_minutes(const Profile *p, uint32_t current_minute, Table *out)
{
	int r = 0;

	for (uint32_t i = 0; i < p->entries.n && r >= 0; i++) {
		const Entry *entry = profile_entry(p, i);
		struct EntryKey key = entry->key;

		if (key.minute + PROFILE_RECENT_MINUTES < current_minute)
			key.minute = 0;
		r = merge_entry(out, &key, entry);
	}

	return r;
}

/* Copy the entries that fit their group's budget, and add up the others in `stackless`. */
static int keep_whole(Folder *f, const Table *entries, FoldLimits left, Table *stackless)
{
	int r = 0;

	for (uint32_t i = 0; i < entries->n && r >= 0; i++) {
		const Entry *entry = table_at(entries, i);
		struct EntryKey key = entry->key;
		FoldBudget *budget = key.phase != PHASE_RUNTIME ? &left.boot :
				     key.minute > 0		? &left.recent :
								  &left.older;
		bool folded = profile_stack(f->from, key.stack)->key.object == OBJECT_FOLDED;

		r = folded ? -ENOSPC : copy_stack(f, key.stack, budget);
		if (r >= 0) {
			r = copy_entry(f, entry, r);
		} else if (r == -ENOSPC) {
			key.stack = STACK_ROOT;
			key.address = 0;
			key.initcall = 0;
			r = merge_entry(stackless, &key, entry);
		}
	}

	return r;
}

/* The boot has first claim on half of the room, since its entries can gain no more samples. */
static int keep_stackless(Folder *f, const Table *entries, uint32_t limit)
{
	int stack = profile_add_frame(f->to, STACK_ROOT, OBJECT_FOLDED, 0);
	uint32_t reserved = 0, shared;
	int r = stack;

	for (uint32_t i = 0; i < entries->n && reserved < limit / 2; i++)
		reserved += ((const Entry *)table_at(entries, i))->key.phase != PHASE_RUNTIME;
	shared = limit - reserved;

	for (uint32_t i = 0; i < entries->n && r >= 0; i++) {
		Entry entry = *(const Entry *)table_at(entries, i);

		if (entry.key.phase != PHASE_RUNTIME && reserved > 0) {
			reserved--;
		} else if (shared > 0) {
			shared--;
		} else {
			entry.key.task = entry.key.unit = STRING_FOLDED;
			entry.key.cpu = CPU_FOLDED;
		}
		r = copy_entry(f, &entry, stack);
	}

	return r;
}

int fold_profile(const Profile *p, const FoldLimits *limits, uint32_t current_minute, Profile **out)
{
	CLEANUP(folder_clear) Folder f = { .from = p };
	CLEANUP(table_clear) Table entries = TABLE_OF(Entry);
	CLEANUP(table_clear) Table stackless = TABLE_OF(Entry);
	int r;

	f.stacks = calloc(p->stacks.n, sizeof(*f.stacks));
	if (!f.stacks)
		return -ENOMEM;

	r = profile_new(&f.to) ?: merge_old_minutes(p, current_minute, &entries);
	if (r < 0)
		return r;

	sort_entries(&entries);
	r = keep_whole(&f, &entries, *limits, &stackless);
	if (r < 0)
		return r;

	sort_entries(&stackless);
	r = keep_stackless(&f, &stackless, limits->stackless);
	if (r < 0)
		return r;

	*out = TAKE_PTR(f.to);
	return 0;
}
