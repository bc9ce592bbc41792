/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/text.h"
#include "collect/anonymous.h"
#include "collect/roles.h"
#include "model/boot-request.h"

#define MAX_CGROUPS 65536
#define MANY_CGROUPS 64
#define LONG_PATH 256

void ingest_identify(const Ingest *in, const MmapRecord *map, uint64_t time,
		     char out[IDENTITY_SIZE])
{
	if (in->item.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		text_hex(out, map->build_id, MIN(map->build_id_size, BUILD_ID_MAX));
	else if (map->inode != 0)
		snprintf(out, IDENTITY_SIZE, "inode-%" PRIu64 "-%" PRIu64, map->inode,
			 map->flags & MMAP_KNOWN_SINCE ? map->known_since :
							 ingest_boottime(in, time));
	else
		out[0] = '\0';
}

/* The name is "[loop]" or "[loop.init]". */
static int add_module(Profile *profile, const char *name, const char *identity, uint32_t size)
{
	size_t length = strcspn(name, ".]");
	char module[NAME_MAX];

	if (name[0] != '[' || length >= sizeof(module))
		return -EBADMSG;

	snprintf(module, length, "%s", name + 1);
	return profile_add_object(profile, name[length] == '.' ? OBJECT_MODULE_INIT : OBJECT_MODULE,
				  module, identity, size);
}

/* A rescan is one batch, so long paths must not take the last of the room from those after them. */
static int add_file(State *state, const char *path, const char *identity)
{
	size_t reserve = strlen(path) > LONG_PATH ? STATE_MAX_STRING_BYTES / 8 : 0;

	if (state->profile->strings.bytes.size + reserve > STATE_MAX_STRING_BYTES) {
		state->n_dropped++;
		return OBJECT_UNKNOWN;
	}

	return profile_add_object(state->profile, OBJECT_FILE, path, identity, 0);
}

static int ingest_mmap(const Ingest *in)
{
	bool is_module = record_is_of_kernel(&in->item.header);
	State *state = in->state;
	char identity[IDENTITY_SIZE];
	const char *name;
	Process *process;
	MmapRecord map;
	Region region;
	uint64_t time;
	int object;

	if (record_parse(in->body, &map, sizeof(map), &name, &time) < 0)
		return -EBADMSG;
	if (is_module && map.prot == PROT_NONE)
		return space_unmap(&state->kernel, map.start, map.start + map.size);

	ingest_identify(in, &map, time, identity);
	if (!is_module && anonymous_is_name(name)) {
		anonymous_identify(state, (JitProcess){ map.pid, ingest_boottime(in, time) },
				   identity);
		map.offset = map.start;
	}

	object = is_module ? add_module(state->profile, name, identity,
					map.flags & MMAP_SIZE_UNKNOWN ? 0 : map.size) :
			     add_file(state, name, identity);
	if (object < 0)
		return object;

	process = is_module ? NULL : processes_get(&state->processes, map.pid);
	if (process)
		process->role = role_after_mapping(process->role, name);

	region = (Region){
		.start = map.start,
		.end = map.start + map.size,
		.offset = map.offset,
		.object = object,
	};
	return is_module ? space_map(&state->kernel, &region) :
			   processes_map(&state->processes, map.pid, &region);
}

static int ingest_ksymbol(const Ingest *in)
{
	KsymbolRecord symbol;
	const char *name;
	uint64_t end;
	int object;

	if (record_parse(in->body, &symbol, sizeof(symbol), &name, NULL) < 0)
		return -EBADMSG;

	end = symbol.start + symbol.size;
	if (symbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		return space_unmap(&in->state->kernel, symbol.start, end);

	object = profile_add_object(in->state->profile, OBJECT_KSYMBOL, name, "", 0);
	if (object < 0)
		return object;

	return space_map(&in->state->kernel,
			 &(Region){ .start = symbol.start, .end = end, .object = object });
}

/* A user can make any number of cgroups within their own unit. The unit with the most loses half. */
static int thin_cgroups(State *state)
{
	CLEANUP(freep)
	uint32_t *counts = calloc(pool_size(&state->profile->strings), sizeof(*counts));
	Table *cgroups = &state->cgroups;
	uint64_t largest = 0;

	if (!counts)
		return -ENOMEM;

	for (uint32_t i = 0; i < cgroups->n; i++) {
		uint64_t unit = ((const Cgroup *)table_at(cgroups, i))->unit;

		if (++counts[unit] > counts[largest])
			largest = unit;
	}

	state->cgroups_are_spread = counts[largest] < MANY_CGROUPS;
	if (state->cgroups_are_spread)
		return 0;

	for (uint32_t i = cgroups->n, left = counts[largest] / 2; left > 0;) {
		Cgroup cgroup = *(const Cgroup *)table_at(cgroups, --i);

		if (cgroup.unit != largest)
			continue;

		table_remove(cgroups, &cgroup.key);
		state->n_dropped++;
		left--;
	}

	return 0;
}

bool ingest_keeps_cgroups(const Ingest *in)
{
	uint64_t end = MAX(in->batch.phase_end[PHASE_USERSPACE], in->state->soft_reboot.end);

	return in->state->cgroups.n < MAX_CGROUPS / 16 &&
	       (in->batch.phase != PHASE_RUNTIME ||
		in->batch.time - MIN(in->batch.time, end) < BOOT_KEEP_NS);
}

static int ingest_cgroup(const Ingest *in)
{
	Table *cgroups = &in->state->cgroups;
	int unit, position;
	const char *path;
	uint64_t id;

	if (record_parse(in->body, &id, sizeof(id), &path, NULL) < 0)
		return -EBADMSG;

	if (path[0] == '\0' && ingest_keeps_cgroups(in))
		return 0;

	/* A stock kernel does not tell of removals. A rescan makes room. */
	if (cgroups->n >= MAX_CGROUPS &&
	    in->state->progress.blind_until + NSEC_PER_MINUTE < in->batch.time)
		in->state->progress.blind_until = BLIND;

	if (cgroups->n < MAX_CGROUPS)
		in->state->cgroups_are_spread = false;
	else if (path[0] != '\0' && !in->state->cgroups_are_spread && thin_cgroups(in->state) < 0)
		return -ENOMEM;

	if (path[0] == '\0' || cgroups->n >= MAX_CGROUPS) {
		in->state->n_dropped += path[0] != '\0';
		table_remove(cgroups, &id);
		return 0;
	}

	unit = cgroup_add_unit(in->state->profile, path);
	position = unit < 0 ? unit : table_add(cgroups, &id);
	if (position < 0)
		return position;

	((Cgroup *)table_at(cgroups, position))->unit = unit;
	return 0;
}

static int ingest_task(const Ingest *in)
{
	TaskRecord task;
	uint64_t time;
	int r;

	if (record_parse(in->body, &task, sizeof(task), NULL, &time) < 0)
		return -EBADMSG;
	if (in->item.header.type == PERF_RECORD_FORK) {
		r = processes_fork(&in->state->processes, task.parent_pid, task.pid);
		if (r < 0 || task.pid == task.parent_pid)
			return r;

		return anonymous_adopt(in->state,
				       (JitProcess){ task.pid, ingest_boottime(in, time) });
	}

	processes_exit(&in->state->processes, task.pid, task.tid);
	return 0;
}

static int ingest_comm(const Ingest *in)
{
	Processes *processes = &in->state->processes;
	const char *name;
	Process *process;
	ProcessRole role;
	CommRecord comm;
	int r = record_parse(in->body, &comm, sizeof(comm), &name, NULL);

	if (r < 0)
		return r;

	process = processes_get(processes, comm.pid);
	if (!(in->item.header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		/* The name itself is not kept, for each sample has its own. */
		if (process && comm.tid == comm.pid)
			process->role = role_after_rename(process->role, name);
		return 0;
	}

	role = role_after_exec(process ? process->role : ROLE_OTHER, name);
	r = processes_reset(processes, comm.pid, 1);
	if (r == 0)
		processes_get(processes, comm.pid)->role = role;
	return r;
}

int ingest_side_band(const Ingest *in)
{
	switch (in->item.header.type) {
	case PERF_RECORD_MMAP2:
		return ingest_mmap(in);
	case PERF_RECORD_KSYMBOL:
		return ingest_ksymbol(in);
	case PERF_RECORD_CGROUP:
		return ingest_cgroup(in);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return ingest_task(in);
	case PERF_RECORD_COMM:
		return ingest_comm(in);
	default:
		/* Such as PERF_RECORD_LOST: the kernel's totals say more, and sooner. */
		return 0;
	}
}
