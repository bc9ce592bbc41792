/* SPDX-License-Identifier: GPL-2.0 */
#include "model/profile.h"

static Profile *profile_alloc(void)
{
	Profile *p = malloc(sizeof(*p));

	if (!p)
		return NULL;

	pool_init(&p->strings);
	p->objects = TABLE_OF(Object);
	p->stacks = TABLE_OF(Stack);
	p->entries = TABLE_OF(Entry);
	p->task_weights = TABLE_OF(TaskWeight);
	p->folded_samples = 0;
	p->n_cpus = 0;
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

Profile *profile_free(Profile *p)
{
	if (!p)
		return NULL;

	pool_clear(&p->strings);
	table_clear(&p->objects);
	table_clear(&p->stacks);
	table_clear(&p->entries);
	table_clear(&p->task_weights);
	free(p);
	return NULL;
}

int profile_add_object(Profile *p, ObjectKind kind, const char *name, const char *identity,
		       uint32_t size)
{
	int name_id = pool_add(&p->strings, name);
	int identity_id = pool_add(&p->strings, identity);

	if (name_id < 0 || identity_id < 0)
		return -ENOMEM;

	return table_add(&p->objects, &(struct ObjectKey){ kind, name_id, identity_id, size });
}

static int add_to_sums(Profile *p, const struct EntryKey *key, uint64_t weight, uint64_t samples)
{
	struct TaskWeightKey task = { key->event, key->task };
	int id = TABLE_ADD(&p->task_weights, TaskWeight, &task);

	if (id < 0)
		return id;

	((TaskWeight *)table_at(&p->task_weights, id))->weight += weight;
	if (profile_stack_is_folded(p, key->stack) && !event_is_cpu_total(key->event))
		p->folded_samples += samples;
	if (key->cpu >= p->n_cpus && key->cpu != CPU_FOLDED)
		p->n_cpus = key->cpu + 1;
	return 0;
}

int profile_add_entry(Profile *p, const struct EntryKey *key, uint64_t weight, uint64_t samples)
{
	int id = TABLE_ADD(&p->entries, Entry, key);
	Entry *entry;

	if (id < 0 || add_to_sums(p, key, weight, samples) < 0)
		return -ENOMEM;

	entry = table_at(&p->entries, id);
	entry->weight += weight;
	entry->samples += samples;
	return id;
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
	table_encode(&p->stacks, out);
	table_encode(&p->entries, out);
}

static bool ids_are_valid(const Profile *p)
{
	uint32_t n_strings = pool_size(&p->strings);

	if (n_strings < N_FIXED_STRINGS || p->objects.n < N_FIXED_OBJECTS || p->stacks.n == 0)
		return false;
	/* Or else a real frame could be taken for the root. */
	if (profile_stack(p, STACK_ROOT)->key.object != UINT32_MAX)
		return false;

	for (uint32_t i = 0; i < p->objects.n; i++) {
		const struct ObjectKey *key = &profile_object(p, i)->key;

		if (key->kind >= N_OBJECT_KINDS || key->name >= n_strings ||
		    key->identity >= n_strings || (i < N_FIXED_OBJECTS && key->kind != i))
			return false;
	}

	for (uint32_t i = 1; i < p->stacks.n; i++) {
		const struct StackKey *key = &profile_stack(p, i)->key;

		if (key->object >= p->objects.n || key->caller >= i)
			return false;
	}

	for (uint32_t i = 0; i < p->entries.n; i++) {
		const struct EntryKey *key = &profile_entry(p, i)->key;

		if (key->stack == STACK_ROOT || key->stack >= p->stacks.n ||
		    key->task >= n_strings || key->unit >= n_strings || key->phase > PHASE_RUNTIME)
			return false;
	}

	return true;
}

int profile_decode(Reader *in, Profile **out)
{
	CLEANUP(profile_freep) Profile *p = profile_alloc();
	int r;

	if (!p)
		return -ENOMEM;

	r = pool_decode(&p->strings, in)	  ?:
		    table_decode(&p->objects, in) ?:
		    table_decode(&p->stacks, in)  ?:
						    table_decode(&p->entries, in);
	if (r < 0)
		return r;
	if (!ids_are_valid(p))
		return -EBADMSG;

	for (uint32_t i = 0; i < p->objects.n; i++)
		profile_object(p, i)->kept = false;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		const Entry *entry = profile_entry(p, i);

		if (add_to_sums(p, &entry->key, entry->weight, entry->samples) < 0)
			return -ENOMEM;
	}

	*out = TAKE_PTR(p);
	return 0;
}
