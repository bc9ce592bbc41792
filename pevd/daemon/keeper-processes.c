/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper-processes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define MAX_QUEUE_BYTES (1 << 20)
#define MAX_LAYOUTS 1024
#define RETRY_INTERVAL (2 * NSEC_PER_SEC)

typedef struct RootId {
	uint64_t mount, inode; /* zeros if unknown */
} RootId;

typedef struct Layout {
	uint64_t key; /* a hash of its regions */
	uint64_t pid;
} Layout;

void keep_request_put(Buffer *out, KeepRequest what, uint32_t pid, const Profile *profile,
		      const Object *object)
{
	char number[12];

	snprintf(number, sizeof(number), "%" PRIu32, pid);
	buffer_put_string(out, number);
	buffer_put_string(out, object ? profile_string(profile, object->key.identity) : "");
	buffer_put_string(out, object ? profile_string(profile, object->key.name) : "");
	buffer_put_u64(out, what);
}

bool process_checks_put(ProcessChecks *c, KeepRequest what, uint32_t pid, const Profile *profile,
			Object *object)
{
	CLEANUP(buffer_clear) Buffer request = {};

	keep_request_put(&request, what, pid, profile, object);
	if (request.error || c->queue.size > MAX_QUEUE_BYTES)
		return false;

	/* If it is still missing, the answer says so again. */
	object->kept &= ~KEPT_MISSING;
	buffer_put_blob(&c->queue, request.data, request.size);
	return true;
}

/* The flag spares the daemon a wait for a server. */
static RootId root_of(uint32_t pid)
{
	struct statx st;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root", pid);
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &st) < 0)
		return (RootId){};

	return (RootId){ st.stx_mnt_id, st.stx_ino };
}

static bool has_own_root(uint32_t pid, RootId *init)
{
	RootId root = root_of(pid);

	if (init->inode == 0)
		*init = root_of(1);

	return root.inode == 0 || root.mount != init->mount || root.inode != init->inode;
}

static void check_process(ProcessChecks *c, const Profile *profile, const Process *process,
			  RootId *init)
{
	bool is_new = process->space.version > c->last_version, has_looked = false,
	     is_apart = false;
	uint32_t pid = process->key, previous = OBJECT_UNKNOWN;

	for (size_t i = 0; i < space_size(&process->space); i++) {
		uint32_t id = space_at(&process->space, i)->object;
		Object *object = profile_object(profile, id);

		if (id == previous || !is_sampled_file(object) || object->pid == pid ||
		    (!is_new && object->kept) || is_anonymous(profile, object))
			continue;

		previous = id;
		is_apart = has_looked ? is_apart : has_own_root(pid, init);
		has_looked = true;

		/* The lowest mapping is the program, which may have been built anew at its path. */
		if (is_apart || i == 0 || object->kept & KEPT_MISSING)
			process_checks_put(c, KEEP_COPY, pid, profile, object);
	}
}

static bool is_mapped(const State *state, uint32_t pid, uint32_t object)
{
	const Space *space = processes_find(&state->processes, pid);

	for (size_t i = 0; space && i < space_size(space); i++)
		if (space_at(space, i)->object == object)
			return true;

	return false;
}

/* Only here is it known whether the process has since executed another program, with another map. */
static void check_anonymous_code(ProcessChecks *c, const State *state, uint64_t now)
{
	bool retries = now >= c->next_retry;
	const Profile *profile = state->profile;

	c->has_anonymous_code = false;
	c->next_retry = retries ? now + RETRY_INTERVAL : c->next_retry;

	for (uint32_t id = 0; id < profile->objects.n; id++) {
		Object *object = profile_object(profile, id);
		uint32_t pid;

		if (!is_sampled_file(object) || object->kept & KEPT_ENDED ||
		    !is_anonymous(profile, object))
			continue;

		pid = jit_process(profile_string(profile, object->key.identity)).pid;
		if (!is_mapped(state, pid, id))
			object->kept |= process_checks_put(c, KEEP_REST, pid, profile, object) ?
						KEPT_ENDED :
						0;
		else if (retries || !(object->kept & KEPT_MISSING))
			process_checks_put(c, KEEP_COPY, pid, profile, object);

		object->kept |= KEPT_ASKED;
		c->has_anonymous_code |= !(object->kept & KEPT_ENDED);
	}
}

/* A forked child has its parent's files, and udev's workers alone are many. */
static bool is_fork_of_checked(ProcessChecks *c, const State *state, const Process *process)
{
	uint64_t hash = hash_bytes(process->space.regions.data, process->space.regions.size);
	Layout *layout;
	int position;

	if (c->layouts.n >= MAX_LAYOUTS)
		table_clear(&c->layouts);

	position = table_add(&c->layouts, &hash);
	if (position < 0)
		return false;

	layout = table_at(&c->layouts, position);
	if (layout->pid != 0 && layout->pid != process->key &&
	    processes_find(&state->processes, layout->pid))
		return true;

	layout->pid = process->key;
	return false;
}

void process_checks_add(ProcessChecks *c, State *state, uint64_t now)
{
	RootId init = {};

	if (c->has_anonymous_code || state->has_new_files)
		check_anonymous_code(c, state, now);

	/* A space gets a version, the highest so far, with the first sample after each change. */
	for (uint32_t i = 0; i < state->processes.table.n; i++) {
		const Process *process = table_at(&state->processes.table, i);

		if (process->space.version > (state->has_new_files ? 0 : c->last_version) &&
		    !is_fork_of_checked(c, state, process))
			check_process(c, state->profile, process, &init);
	}

	c->last_version = state->memo.last_version;
}

void process_checks_clear(ProcessChecks *c)
{
	buffer_clear(&c->queue);
	table_clear(&c->layouts);
	c->layouts = TABLE_OF(Layout);
	c->last_version = 0;
}
