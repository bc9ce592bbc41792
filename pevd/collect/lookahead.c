/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/lookahead.h"

#include <limits.h>

#include "kernel/rings.h"

typedef struct Met {
	uint32_t key; /* the PID */
	bool is_copied; /* or else replaced, so that the state's no longer counts */
} Met;

typedef struct KnownObject {
	uint32_t key; /* in the state's profile */
	uint32_t file;
} KnownObject;

void lookahead_init(Lookahead *l, const State *state)
{
	*l = (Lookahead){
		.state = state,
		.met = TABLE_OF(Met),
		.objects = TABLE_OF(KnownObject),
		.blind_until = state->progress.blind_until,
	};
	processes_init(&l->processes);
	pool_init(&l->files);
}

void lookahead_clear(Lookahead *l)
{
	processes_clear(&l->processes);
	pool_clear(&l->files);
	table_clear(&l->met);
	table_clear(&l->objects);
}

int lookahead_want(Lookahead *l, uint32_t pid)
{
	return TABLE_ADD(&l->met, Met, &pid) < 0 ? -ENOMEM : 0;
}

bool lookahead_wants(const Lookahead *l, uint32_t pid)
{
	return TABLE_FIND(&l->met, Met, &pid);
}

int lookahead_add_file(Lookahead *l, const char *identity, const char *name)
{
	char key[IDENTITY_SIZE + PATH_MAX];
	char *end = mempcpy(key, identity, strnlen(identity, IDENTITY_SIZE - 1));

	*end++ = ' ';
	*(char *)mempcpy(end, name, strnlen(name, PATH_MAX - 1)) = '\0';
	return pool_add(&l->files, key);
}

static int file_of_object(Lookahead *l, uint32_t object)
{
	const KnownObject *known = TABLE_FIND(&l->objects, KnownObject, &object);
	const Profile *profile = l->state->profile;
	const struct ObjectKey *key = &profile_object(profile, object)->key;
	int file, position;

	if (known)
		return (int)known->file;

	file = lookahead_add_file(l, profile_string(profile, key->identity),
				  profile_string(profile, key->name));
	position = file < 0 ? file : table_add(&l->objects, &object);
	if (position < 0)
		return position;

	((KnownObject *)table_at(&l->objects, position))->file = file;
	return file;
}

/* Returns whether the process is wanted. With `replace` the caller gives it another space. */
static int meet(Lookahead *l, uint32_t pid, bool replace)
{
	Met *met = TABLE_FIND(&l->met, Met, &pid);
	const Space *known;
	Space *space;
	int r;

	if (!met || met->is_copied)
		return met != NULL;

	met->is_copied = true;
	known = replace || l->has_lost_track ? NULL : processes_find(&l->state->processes, pid);
	r = known ? processes_put(&l->processes, pid, known) : 0;
	space = known && r == 0 ? processes_find(&l->processes, pid) : NULL;

	for (size_t i = 0; space && i < space_size(space) && r >= 0; i++) {
		r = file_of_object(l, space_at(space, i)->object);
		space_at(space, i)->object = r;
	}

	return r < 0 ? r : 1;
}

int lookahead_find(Lookahead *l, uint32_t pid, Space **out)
{
	int r = meet(l, pid, false);

	*out = processes_find(&l->processes, pid);
	return MIN(r, 0);
}

static int follow_mmap(Lookahead *l, const Ingest *in)
{
	char identity[IDENTITY_SIZE];
	const char *name;
	MmapRecord map;
	uint64_t time;
	int r;

	if (record_is_of_kernel(&in->item.header) ||
	    record_parse(in->body, &map, sizeof(map), &name, &time) < 0)
		return 0;

	r = meet(l, map.pid, false);
	if (r <= 0)
		return r;

	ingest_identify(in, &map, time, identity);
	r = lookahead_add_file(l, identity, name);
	return r < 0 ? r :
		       processes_map(&l->processes, map.pid,
				     &(Region){ map.start, map.start + map.size, map.offset, r,
						0 });
}

static int follow_fork(Lookahead *l, const Ingest *in)
{
	TaskRecord task;
	int r;

	if (record_parse(in->body, &task, sizeof(task), NULL, NULL) < 0 ||
	    task.pid == task.parent_pid || meet(l, task.pid, true) == 0)
		return 0;

	r = meet(l, task.parent_pid, false);
	return r < 0 ? r : processes_fork(&l->processes, task.parent_pid, task.pid);
}

static int start_anew(Lookahead *l, uint32_t pid)
{
	return meet(l, pid, true) > 0 ? processes_reset(&l->processes, pid, 1) : 0;
}

static int follow_note(Lookahead *l, const Ingest *in)
{
	Note note;

	if (record_parse(in->body, &note, sizeof(note), NULL, NULL) < 0)
		return 0;
	if (in->item.header.type == NOTE_PROCESS)
		return start_anew(l, note.subject);

	if (note_loses_processes(in->item.header.type, &note)) {
		processes_clear(&l->processes);
		l->has_lost_track = true;
		l->blind_until = BLIND;
	}
	return 0;
}

bool lookahead_heeds(const BatchItem *item)
{
	switch (item->header.type) {
	case PERF_RECORD_COMM:
		return item->header.misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_FORK:
	case NOTE_SEEK:
	case NOTE_SIDE_BAND_LOST:
	case NOTE_GAP:
	case NOTE_PROCESS:
		return true;
	default:
		return false;
	}
}

int lookahead_follow(Lookahead *l, const Ingest *in)
{
	CommRecord comm;

	switch (in->item.header.type) {
	case PERF_RECORD_MMAP2:
		return follow_mmap(l, in);
	case PERF_RECORD_FORK:
		return follow_fork(l, in);
	case PERF_RECORD_COMM:
		return record_parse(in->body, &comm, sizeof(comm), NULL, NULL) < 0 ?
			       0 :
			       start_anew(l, comm.pid);
	default:
		return follow_note(l, in);
	}
}
