/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/processes.h"

/* Stored above the PID. */
#define LEADER_GONE (UINT64_C(1) << 32)
#define ROLE_SHIFT 33

void processes_init(Processes *p)
{
	*p = (Processes){ .table = TABLE_OF(Process) };
}

static Process *find(const Processes *p, uint64_t pid)
{
	return TABLE_FIND(&p->table, Process, &pid);
}

Process *processes_get(const Processes *p, uint32_t pid)
{
	return find(p, pid);
}

static void forget_regions(Processes *p, Process *process)
{
	p->n_regions -= space_size(&process->space);
	space_clear(&process->space);
}

static void drop_regions(Processes *p, Process *process)
{
	p->n_dropped += space_size(&process->space);
	forget_regions(p, process);
}

static Process *find_largest(const Processes *p)
{
	Process *largest = table_at(&p->table, 0);

	for (uint32_t i = 1; i < p->table.n; i++) {
		Process *process = table_at(&p->table, i);

		if (space_size(&process->space) >= space_size(&largest->space))
			largest = process;
	}

	return largest;
}

static void make_room(Processes *p)
{
	while (p->n_regions > PROCESSES_MAX_REGIONS)
		drop_regions(p, find_largest(p));
}

void processes_clear(Processes *p)
{
	for (uint32_t i = 0; i < p->table.n; i++)
		forget_regions(p, table_at(&p->table, i));
	table_clear(&p->table);
}

Space *processes_find(const Processes *p, uint32_t pid)
{
	Process *process = find(p, pid);

	return process ? &process->space : NULL;
}

int processes_reset(Processes *p, uint32_t pid, uint64_t n_threads)
{
	int position = TABLE_ADD(&p->table, Process, &(uint64_t){ pid });
	Process *process;

	if (position < 0)
		return position;

	process = table_at(&p->table, position);
	process->n_threads = n_threads;
	process->leader_gone = false;
	process->role = ROLE_OTHER;
	forget_regions(p, process);
	return 0;
}

/* Into a process that has none. */
static int copy_regions(Processes *p, Process *process, const Space *from)
{
	int r;

	buffer_put(&process->space.regions, from->regions.data, from->regions.size);
	p->n_regions += space_size(&process->space);
	r = process->space.regions.error;
	make_room(p);
	return r;
}

int processes_put(Processes *p, uint32_t pid, const Space *space)
{
	return processes_reset(p, pid, 1) ?: copy_regions(p, find(p, pid), space);
}

int processes_fork(Processes *p, uint32_t parent_pid, uint32_t pid)
{
	int r = pid == parent_pid ? 0 : processes_reset(p, pid, 1);
	Process *parent = find(p, parent_pid);

	if (r < 0 || !parent)
		return r;

	if (pid == parent_pid) {
		parent->n_threads++;
		return 0;
	}

	find(p, pid)->role = parent->role;
	return copy_regions(p, find(p, pid), &parent->space);
}

void processes_exit(Processes *p, uint32_t pid, uint32_t tid)
{
	Process *process = find(p, pid);

	if (!process)
		return;

	/* The count alone will not do: a rescan leaves out threads whose exits are still to be read. */
	process->leader_gone |= tid == pid;
	process->n_threads -= process->n_threads > 0;
	if (process->n_threads > 0 || !process->leader_gone)
		return;

	forget_regions(p, process);
	table_remove(&p->table, &(uint64_t){ pid });
}

int processes_map(Processes *p, uint32_t pid, const Region *region)
{
	Process *process = find(p, pid);
	int r;

	if (!process)
		return 0;

	p->n_regions -= space_size(&process->space);
	r = space_map(&process->space, region);
	p->n_regions += space_size(&process->space);

	if (space_size(&process->space) > PROCESS_MAX_REGIONS)
		drop_regions(p, process);
	make_room(p);

	return r;
}

typedef struct Holder {
	Process *process;
	size_t bytes;
} Holder;

static int compare_holders(const void *left, const void *right)
{
	return COMPARE(((const Holder *)right)->bytes, ((const Holder *)left)->bytes);
}

static size_t name_bytes(const Profile *profile, uint32_t object)
{
	const struct ObjectKey *key = &profile_object(profile, object)->key;

	return strlen(profile_string(profile, key->name)) +
	       strlen(profile_string(profile, key->identity)) + 2;
}

int processes_limit_names(Processes *p, const Profile *profile, size_t limit)
{
	CLEANUP(freep) Holder *holders = calloc(p->table.n + 1, sizeof(*holders));
	CLEANUP(freep) uint32_t *uses = calloc(profile->objects.n, sizeof(*uses));
	size_t total = 0;

	if (!holders || !uses)
		return -ENOMEM;

	for (uint32_t i = 0; i < p->table.n; i++) {
		Process *process = holders[i].process = table_at(&p->table, i);

		for (size_t k = 0; k < space_size(&process->space); k++) {
			uint32_t object = space_at(&process->space, k)->object;
			size_t bytes = name_bytes(profile, object);

			holders[i].bytes += bytes;
			total += uses[object]++ == 0 ? bytes : 0;
		}
	}

	qsort(holders, p->table.n, sizeof(*holders), compare_holders);
	for (uint32_t i = 0; i < p->table.n && total > limit; i++) {
		const Space *space = &holders[i].process->space;

		for (size_t k = 0; k < space_size(space); k++)
			if (--uses[space_at(space, k)->object] == 0)
				total -= name_bytes(profile, space_at(space, k)->object);
		drop_regions(p, holders[i].process);
	}

	return 0;
}

void processes_encode(const Processes *p, Buffer *out)
{
	buffer_put_u64(out, p->table.n);

	for (uint32_t i = 0; i < p->table.n; i++) {
		const Process *process = table_at(&p->table, i);

		buffer_put_u64(out, process->key | (process->leader_gone ? LEADER_GONE : 0) |
					    (uint64_t)process->role << ROLE_SHIFT);
		buffer_put_u64(out, process->n_threads);
		space_encode(&process->space, out);
	}
}

int processes_decode(Processes *p, Reader *in, uint32_t n_objects)
{
	for (uint64_t n = reader_u64(in); n > 0; n--) {
		uint64_t key = reader_u64(in);
		uint32_t pid = key;
		int r = processes_reset(p, pid, reader_u64(in));

		if (r < 0)
			return r;

		find(p, pid)->leader_gone = key & LEADER_GONE;
		find(p, pid)->role = MIN(key >> ROLE_SHIFT, ROLE_FOUND);
		r = space_decode(&find(p, pid)->space, in, n_objects);
		p->n_regions += space_size(&find(p, pid)->space);
		if (r < 0)
			return r;
	}

	return in->error;
}
