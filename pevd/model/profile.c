/* SPDX-License-Identifier: GPL-2.0 */
#include "model/profile.h"

/* How many frames or entries are stored or loaded at a time. */
#define SLICE 1024

static Profile *profile_alloc(void)
{
	Profile *p = calloc(1, sizeof(*p));

	if (!p)
		return NULL;

	pool_init(&p->strings);
	p->objects = TABLE_OF(Object);
	p->stacks = TABLE_OF(PackedFrame);
	p->zones = TABLE_OF(Zone);
	p->entries = TABLE_OF(PackedEntry);
	p->contexts = TABLE_OF(Context);
	p->task_weights = TABLE_OF(TaskWeight);
	return p;
}

int profile_new(Profile **out)
{
	static const char *const strings[] = { "", "[folded]", "[unknown]", "[none]" };
	static const char *const objects[] = { "[kernel]", "[unknown]", "[folded]" };
	CLEANUP(profile_freep) Profile *p = profile_alloc();

	if (!p)
		return -ENOMEM;

	for (size_t i = 0; i < N_FIXED_STRINGS; i++)
		if (pool_add(&p->strings, strings[i]) < 0)
			return -ENOMEM;

	for (ObjectKind kind = 0; kind < N_FIXED_OBJECTS; kind++)
		if (profile_add_object(p, kind, objects[kind], "", 0) < 0)
			return -ENOMEM;

	/* The root, under a key that no real frame has. */
	if (profile_add_frame(p, STACK_ROOT, UINT32_MAX, 0) < 0)
		return -ENOMEM;

	*out = TAKE_PTR(p);
	return 0;
}

void profile_drop_entries(Profile *p)
{
	table_clear(&p->entries);
	table_clear(&p->contexts);
	buffer_clear(&p->large_sums);
	table_clear(&p->task_weights);
	p->folded_samples = 0;
	p->n_cpus = 0;
}

Profile *profile_free(Profile *p)
{
	if (!p)
		return NULL;

	pool_clear(&p->strings);
	table_clear(&p->objects);
	table_clear(&p->stacks);
	table_clear(&p->zones);
	profile_drop_entries(p);
	free(p);
	return NULL;
}

int profile_add_object(Profile *p, ObjectKind kind, const char *name, const char *identity,
		       uint32_t size)
{
	int name_id = pool_add(&p->strings, name);
	int identity_id = pool_add(&p->strings, identity);
	struct ObjectKey key = { kind, name_id, identity_id, size };

	if (name_id < 0 || identity_id < 0)
		return -ENOMEM;

	return TABLE_ADD(&p->objects, Object, &key);
}

int profile_use_zone(Profile *p, struct ZoneKey zone)
{
	int position = TABLE_ADD(&p->zones, Zone, &zone);

	if (position < 0)
		return position;

	p->last_zone.key = zone;
	p->last_zone.id = FIRST_ZONE + position;
	return 0;
}

static ALWAYS_INLINE int pack_key(Profile *p, const struct EntryKey *key,
				  struct PackedEntryKey *out)
{
	struct ContextKey context = {
		.task = key->task,
		.unit = key->unit,
		.address_high = key->address >> 32,
		.event = key->event,
		.minute_high = key->minute >> 16,
		.phase = key->phase,
		.initcall = key->initcall,
		.soft_reboot = key->soft_reboot,
	};
	int position = TABLE_ADD(&p->contexts, Context, &context);

	*out = (struct PackedEntryKey){ key->stack, position, key->address, key->minute, key->cpu };
	return MIN(position, 0);
}

static ALWAYS_INLINE int add_to_entry(Profile *p, PackedEntry *entry, uint64_t weight,
				      uint64_t samples)
{
	LargeSum *sum;

	if (weight <= UINT32_MAX - entry->weight && samples < SUM_IS_LARGE - entry->samples) {
		entry->weight += weight;
		entry->samples += samples;
		return 0;
	}

	if (entry->samples != SUM_IS_LARGE) {
		buffer_put(&p->large_sums, &(LargeSum){ entry->weight, entry->samples },
			   sizeof(*sum));
		if (p->large_sums.error)
			return p->large_sums.error;

		entry->weight = p->large_sums.size / sizeof(*sum) - 1;
		entry->samples = SUM_IS_LARGE;
	}

	sum = (LargeSum *)p->large_sums.data + entry->weight;
	sum->weight += weight;
	sum->samples += samples;
	return 0;
}

static int add_to_sums(Profile *p, Context *context, const struct EntryKey *key, uint64_t weight,
		       uint64_t samples)
{
	if (context->task_weight == 0) {
		int position = table_add(&p->task_weights,
					 &(struct TaskWeightKey){ key->event, key->task });

		if (position < 0)
			return position;
		context->task_weight = position + 1;
	}

	((TaskWeight *)p->task_weights.items.data)[context->task_weight - 1].weight += weight;
	if (profile_stack_is_folded(p, key->stack) && !event_is_cpu_total(key->event))
		p->folded_samples += samples;
	if (key->cpu >= p->n_cpus && key->cpu != CPU_FOLDED)
		p->n_cpus = key->cpu + 1;
	return 0;
}

int profile_add_entry(Profile *p, const struct EntryKey *key, uint64_t weight, uint64_t samples)
{
	struct PackedEntryKey packed;
	int id = pack_key(p, key, &packed) ?: TABLE_ADD(&p->entries, PackedEntry, &packed);

	if (id < 0 ||
	    add_to_entry(p, (PackedEntry *)p->entries.items.data + id, weight, samples) < 0)
		return -ENOMEM;

	return add_to_sums(p, (Context *)p->contexts.items.data + packed.context, key, weight, samples) ?:
		       id;
}

int profile_append_entry(Profile *p, const Entry *entry)
{
	PackedEntry packed = {};

	if (pack_key(p, &entry->key, &packed.key) < 0 ||
	    add_to_entry(p, &packed, entry->weight, entry->samples) < 0)
		return -ENOMEM;

	buffer_put(&p->entries.items, &packed, sizeof(packed));
	return p->entries.items.error ?: (int)p->entries.n++;
}

int profile_copy_string(Profile *to, const Profile *from, uint32_t id)
{
	return pool_add(&to->strings, profile_string(from, id));
}

int profile_copy_object(Profile *to, const Profile *from, uint32_t id)
{
	const Object *object = profile_object(from, id);
	int copy = profile_add_object(to, object->key.kind, profile_string(from, object->key.name),
				      profile_string(from, object->key.identity), object->key.size);

	if (copy >= 0) {
		profile_object(to, copy)->pid = object->pid;
		profile_object(to, copy)->kept = object->kept;
	}

	return copy;
}

void profile_encode(const Profile *p, Buffer *out)
{
	pool_encode(&p->strings, out);
	table_encode(&p->objects, out);

	buffer_put_u64(out, p->stacks.n * sizeof(Frame));
	for (uint32_t i = 0; i < p->stacks.n; buffer_spill(out)) {
		uint32_t end = MIN(i + SLICE, p->stacks.n);
		uint8_t *room = buffer_extend(out, (end - i) * sizeof(Frame));

		for (; room && i < end; room += sizeof(Frame))
			memcpy(room, (Frame[]){ profile_frame(p, i++) }, sizeof(Frame));
		i = end;
	}

	buffer_put_u64(out, p->entries.n * sizeof(Entry));
	for (uint32_t i = 0; i < p->entries.n; buffer_spill(out)) {
		uint32_t end = MIN(i + SLICE, p->entries.n);
		uint8_t *room = buffer_extend(out, (end - i) * sizeof(Entry));

		for (; room && i < end; room += sizeof(Entry))
			memcpy(room, (Entry[]){ profile_entry(p, i++) }, sizeof(Entry));
		i = end;
	}
}

static int decode_names(Profile *p, Reader *in)
{
	int r = pool_decode(&p->strings, in) ?: table_decode(&p->objects, in);
	uint32_t n_strings = pool_size(&p->strings);

	if (r < 0)
		return r;
	if (n_strings < N_FIXED_STRINGS || p->objects.n < N_FIXED_OBJECTS)
		return -EBADMSG;

	for (uint32_t i = 0; i < p->objects.n; i++) {
		const struct ObjectKey *key = &profile_object(p, i)->key;

		if (key->kind >= N_OBJECT_KINDS || key->name >= n_strings ||
		    key->identity >= n_strings || (i < N_FIXED_OBJECTS && key->kind != i))
			return -EBADMSG;
		profile_object(p, i)->kept = 0;
	}

	return 0;
}

static int decode_frame(Profile *p, const void *bytes)
{
	Frame frame;

	memcpy(&frame, bytes, sizeof(frame));
	/* No real frame can be taken for the root. */
	if (p->stacks.n == STACK_ROOT ?
		    frame.object != UINT32_MAX || frame.offset != 0 || frame.caller != STACK_ROOT :
		    frame.object >= p->objects.n || frame.caller >= p->stacks.n)
		return -EBADMSG;

	return profile_add_frame(p, frame.caller, frame.object, frame.offset);
}

static int decode_entry(Profile *p, const void *bytes)
{
	uint32_t n_strings = pool_size(&p->strings);
	Entry entry;

	memcpy(&entry, bytes, sizeof(entry));
	if (entry.key.stack == STACK_ROOT || entry.key.stack >= p->stacks.n ||
	    entry.key.task >= n_strings || entry.key.unit >= n_strings ||
	    entry.key.phase > PHASE_RUNTIME)
		return -EBADMSG;

	return profile_add_entry(p, &entry.key, entry.weight, entry.samples);
}

/* `decode` adds one item to the table, and returns its ID. */
static ALWAYS_INLINE int decode_items(Profile *p, Table *table, Reader *in, size_t size,
				      int (*decode)(Profile *, const void *))
{
	Reader items = reader_blob(in);

	if (items.error || items.left % size != 0)
		return -EBADMSG;
	if (table_reserve(table, MIN(items.left / size, UINT32_MAX)) < 0)
		return -ENOMEM;

	while (items.left > 0) {
		size_t n = MIN(items.left / size, SLICE);
		const uint8_t *slice = reader_take(&items, n * size);

		for (size_t i = 0; i < n; i++) {
			int expected = (int)table->n, id = decode(p, slice + i * size);

			if (id != expected)
				return id < 0 ? id : -EBADMSG;
		}
		reader_release(&items, slice);
	}

	return 0;
}

int profile_decode(Reader *in, Profile **out)
{
	CLEANUP(profile_freep) Profile *p = profile_alloc();
	int r = p ? decode_names(p, in) : -ENOMEM;

	r = r ?: decode_items(p, &p->stacks, in, sizeof(Frame), decode_frame);
	r = r ?: decode_items(p, &p->entries, in, sizeof(Entry), decode_entry);
	if (r != 0)
		return r;
	if (p->stacks.n == 0)
		return -EBADMSG;

	*out = TAKE_PTR(p);
	return 0;
}
