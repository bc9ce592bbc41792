/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/keeper-processes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#define MAX_QUEUE_BYTES (1 << 20)

typedef struct RootId {
	uint64_t mount, inode; /* zeros if unknown */
} RootId;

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

static bool enqueue(ProcessChecks *c, KeepRequest what, uint32_t pid, const Profile *profile,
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
		    (!is_new && object->kept))
			continue;

		previous = id;
		is_apart = has_looked ? is_apart : has_own_root(pid, init);
		has_looked = true;

		/* The lowest mapping is the program, which may have been built anew at its path. */
		if (is_apart || i == 0 || object->kept & KEPT_MISSING)
			enqueue(c, KEEP_COPY, pid, profile, object);
	}
}

void process_checks_add(ProcessChecks *c, State *state)
{
	RootId init = {};

	/* A space gets a version, the highest so far, with the first sample after each change. */
	for (uint32_t i = 0; i < state->processes.table.n; i++) {
		const Process *process = table_at(&state->processes.table, i);

		if (process->space.version > (state->has_new_files ? 0 : c->last_version))
			check_process(c, state->profile, process, &init);
	}

	c->last_version = state->memo.last_version;
}

void process_checks_clear(ProcessChecks *c)
{
	buffer_clear(&c->queue);
	c->last_version = 0;
}
