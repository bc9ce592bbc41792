/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store-index.h"

#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "symbols/identity.h"
#include "symbols/jit-copy.h"
#include "symbols/sysroot.h"

#define ROOT 0
/* What no other user can take from root, and the part of it that goes to root's first copies. */
#define ROOT_BYTES (STORE_MAX_BYTES / 2)
#define BOOT_BYTES (STORE_MAX_BYTES / 4)
#define FIRST_SUBORDINATE_UID 65536

typedef struct Owner {
	uint64_t key;
	uint64_t load; /* bytes, or links */
} Owner;

typedef struct Candidate {
	StoreCopy copy;
	bool stays, goes;
} Candidate;

static bool make_key(const char *name, StoreName *out)
{
	*out = (StoreName){};
	return snprintf(out->key, sizeof(out->key), "%s", name) < (int)sizeof(out->key);
}

StoreName *store_find_name(const Store *s, const char *name)
{
	StoreName key;

	return make_key(name, &key) ? table_find(&s->names, key.key) : NULL;
}

StoreCopy *store_find_copy(const Store *s, const char *name)
{
	const StoreName *found = store_find_name(s, name);

	return found ? table_find(&s->copies, &found->inode) : NULL;
}

uint32_t store_read_owner(int fd)
{
	uint8_t ident[EI_NIDENT];
	uint32_t owner = ROOT;

	if (pread(fd, ident, sizeof(ident), 0) == sizeof(ident) &&
	    (memcmp(ident, ELFMAG, SELFMAG) == 0 || memcmp(ident, JIT_COPY_MAGIC, SELFMAG) == 0))
		memcpy(&owner, ident + STORE_OWNER_OFFSET, sizeof(owner));

	return owner;
}

static uint32_t read_owner(const Store *s, const char *name)
{
	CLEANUP(closep) int fd = openat(s->fd, name, O_RDONLY | O_CLOEXEC);

	return store_read_owner(fd);
}

static bool is_identity(const char *name)
{
	return identity_is_valid(name) || jit_is_identity(name);
}

static bool is_listed(const char *name)
{
	return strchr(name, STORE_LIST_MARK);
}

static bool is_link(const char *name)
{
	return identity_is_inode(name) && !is_listed(name);
}

int store_index_name(Store *s, const char *name)
{
	int copy_position, position;
	StoreCopy *copy;
	StoreName key;
	struct stat st;

	if (fstatat(s->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode) ||
	    !make_key(name, &key))
		return 0;

	copy_position = table_add(&s->copies, &(uint64_t){ st.st_ino });
	position = copy_position < 0 ? copy_position : table_add(&s->names, key.key);
	if (position < 0)
		return position;

	((StoreName *)table_at(&s->names, position))->inode = st.st_ino;
	copy = table_at(&s->copies, copy_position);
	if (copy->time == 0) {
		copy->bytes = (uint64_t)st.st_blocks * S_BLKSIZE;
		copy->time = st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec ?: 1;
		copy->owner = read_owner(s, name);
		s->used += copy->bytes;
		s->newest = MAX(s->newest, copy->time);
	}

	copy->n_identities += is_identity(name);
	copy->n_listed += is_listed(name);
	s->n_links += is_link(name);
	s->n_listed += is_listed(name);
	return 0;
}

int store_add_empty(Store *s, const char *name)
{
	CLEANUP(closep) int fd = openat(s->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	return fd < 0 ? negative_errno() : store_index_name(s, name);
}

static void remove_name(Store *s, uint32_t position, bool report)
{
	StoreName name = *(const StoreName *)table_at(&s->names, position);
	StoreCopy *copy = table_find(&s->copies, &name.inode);

	(void)unlinkat(s->fd, name.key, 0);
	table_remove(&s->names, name.key);
	s->n_removals++;
	s->n_links -= is_link(name.key);
	s->n_listed -= is_listed(name.key);
	copy->n_listed -= is_listed(name.key);
	if (!is_identity(name.key))
		return;

	copy->n_identities--;
	if (report && s->on_evicted)
		s->on_evicted(name.key);
}

/* A place in a list ends in its number, which is one digit. */
static bool has_neighbour(const Store *s, StoreName name)
{
	char *number = name.key + strlen(name.key) - 1;

	if (!is_listed(name.key))
		return false;

	*number = *number == '0' ? '1' : '0';
	return store_find_name(s, name.key);
}

static void remove_copy(Store *s, uint64_t inode, bool report)
{
	for (uint32_t i = s->names.n; i-- > 0;) {
		StoreName name = *(const StoreName *)table_at(&s->names, i);

		if (name.inode != inode)
			continue;

		remove_name(s, i, report);
		/* Or else the names of the other variants would be taken for this one's. */
		if (has_neighbour(s, name))
			(void)store_add_empty(s, name.key);
	}

	s->used -= ((const StoreCopy *)table_find(&s->copies, &inode))->bytes;
	table_remove(&s->copies, &inode);
}

static void remove_if_unused(Store *s, uint64_t inode)
{
	const StoreCopy *copy = table_find(&s->copies, &inode);

	if (copy->n_identities == 0 && copy->n_listed == 0)
		remove_copy(s, inode, false);
}

void store_remove_name(Store *s, const char *name)
{
	const StoreName *found = store_find_name(s, name);
	uint64_t inode;

	if (!found)
		return;

	inode = found->inode;
	remove_name(s, found - (const StoreName *)table_at(&s->names, 0), false);
	remove_if_unused(s, inode);
}

void store_begin_census(Store *s)
{
	for (uint32_t i = 0; i < s->names.n; i++)
		((StoreName *)table_at(&s->names, i))->is_needed = false;
}

/* A list stays for as long as its identity does. */
static bool is_needed(const Store *s, StoreName name)
{
	const StoreName *identity;

	if (!is_listed(name.key))
		return name.is_needed || !is_identity(name.key);

	*strchr(name.key, STORE_LIST_MARK) = '\0';
	identity = store_find_name(s, name.key);
	return identity && identity->is_needed;
}

void store_end_census(Store *s)
{
	for (uint32_t i = s->names.n; i-- > 0;)
		if (!is_needed(s, *(const StoreName *)table_at(&s->names, i)))
			remove_name(s, i, false);

	for (uint32_t i = s->copies.n; i-- > 0;)
		remove_if_unused(s, ((const StoreCopy *)table_at(&s->copies, i))->key);
}

/* A user can give files to any ID in their range of /etc/subuid, so a range counts as one owner. */
uint32_t store_owner_of(uid_t uid)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char path[PATH_MAX];

	if (uid < FIRST_SUBORDINATE_UID ||
	    file_read(AT_FDCWD, sysroot_path(path, "/etc/subuid"), &text) < 0)
		return uid;

	for (char *rest = (char *)text.data, *line; (line = strsep(&rest, "\n"));) {
		char *end = strchr(line, ':');
		uint64_t first = end ? strtoull(end + 1, &end, 10) : 0;

		if (first > 0 && *end == ':' && uid >= first &&
		    uid - first < strtoull(end + 1, NULL, 10))
			return first;
	}

	return uid;
}

static int add_load(Table *owners, uint64_t owner, uint64_t load)
{
	int position = table_add(owners, &owner);

	if (position < 0)
		return position;

	((Owner *)table_at(owners, position))->load += load;
	return 0;
}

static uint64_t load_of(const Table *owners, uint64_t owner)
{
	return ((const Owner *)table_find(owners, &owner))->load;
}

static uint64_t bytes_at_stake(const Table *owners, uint32_t owner)
{
	return owner == ROOT && load_of(owners, owner) <= ROOT_BYTES ? 0 : load_of(owners, owner);
}

static bool is_running(const StoreCopy *copy)
{
	return (pid_t)copy->pid > 0 && (kill((pid_t)copy->pid, 0) == 0 || errno == EPERM);
}

static int compare_ages(const void *left, const void *right)
{
	return COMPARE(((const Candidate *)left)->copy.time, ((const Candidate *)right)->copy.time);
}

/* Of the owner who has the most, the oldest; but last those of a process that still runs. */
static Candidate *pick(Candidate *all, size_t n, const Table *owners, uint32_t newcomer)
{
	uint64_t own_load = bytes_at_stake(owners, newcomer), best_load = 0;
	bool best_is_running = false;
	Candidate *best = NULL;

	for (Candidate *c = all; c < all + n; c++) {
		uint64_t load = bytes_at_stake(owners, c->copy.owner);

		if (c->stays || c->goes || c->copy.bytes == 0 ||
		    (c->copy.owner != newcomer && load <= own_load))
			continue;
		if (best && (load < best_load ||
			     (load == best_load && (!best_is_running || is_running(&c->copy)))))
			continue;

		best = c;
		best_load = load;
		best_is_running = is_running(&c->copy);
	}

	return best;
}

int store_make_room(Store *s, uint32_t owner, uint64_t bytes, bool only_ask)
{
	CLEANUP(table_clear) Table owners = TABLE_OF(Owner);
	CLEANUP(freep) Candidate *all = NULL;
	uint64_t used = s->used + bytes, roots = 0;
	uint32_t n = s->copies.n;
	int r;

	if (used <= STORE_MAX_BYTES)
		return 0;

	all = calloc(n + 1, sizeof(*all));
	r = all ? add_load(&owners, owner, bytes) : -ENOMEM;
	for (uint32_t i = 0; i < n && r == 0; i++) {
		all[i].copy = *(const StoreCopy *)table_at(&s->copies, i);
		r = add_load(&owners, all[i].copy.owner, all[i].copy.bytes);
	}
	if (r < 0)
		return r;

	qsort(all, n, sizeof(*all), compare_ages);
	for (uint32_t i = 0; i < n && roots < BOOT_BYTES; i++) {
		all[i].stays = all[i].copy.owner == ROOT;
		roots += all[i].stays ? all[i].copy.bytes : 0;
	}

	while (used > STORE_MAX_BYTES) {
		Candidate *victim = pick(all, n, &owners, owner);

		if (!victim)
			return -ENOSPC;

		victim->goes = true;
		used -= victim->copy.bytes;
		((Owner *)table_find(&owners, &(uint64_t){ victim->copy.owner }))->load -=
			victim->copy.bytes;
	}

	for (uint32_t i = 0; i < n && !only_ask; i++)
		if (all[i].goes)
			remove_copy(s, all[i].copy.key, true);

	return 0;
}

int store_note_growth(Store *s, const char *name)
{
	StoreCopy *copy = store_find_copy(s, name);
	struct stat st;

	if (!copy || fstatat(s->fd, name, &st, 0) < 0)
		return -ENOENT;

	s->used += (uint64_t)st.st_blocks * S_BLKSIZE - copy->bytes;
	copy->bytes = (uint64_t)st.st_blocks * S_BLKSIZE;
	return store_make_room(s, copy->owner, 0, false);
}

/* The owner with the most links gives up one, of the copy that has the most. */
int store_make_room_for_link(Store *s, uint64_t inode)
{
	CLEANUP(table_clear) Table owners = TABLE_OF(Owner);
	const StoreCopy *best = table_find(&s->copies, &inode);

	if (s->n_links < STORE_MAX_LINKS)
		return 0;

	for (uint32_t i = 0; i < s->copies.n; i++) {
		const StoreCopy *copy = table_at(&s->copies, i);

		if (add_load(&owners, copy->owner, MAX(copy->n_identities, 1) - 1) < 0)
			return -ENOMEM;
	}

	for (uint32_t i = 0; i < s->copies.n; i++) {
		const StoreCopy *copy = table_at(&s->copies, i);
		int order = COMPARE(load_of(&owners, copy->owner), load_of(&owners, best->owner)) ?:
				    COMPARE(copy->n_identities, best->n_identities);

		if (order > 0 && copy->n_identities > 1)
			best = copy;
	}

	for (uint32_t i = s->names.n; i-- > 0 && best->key != inode;) {
		const StoreName *name = table_at(&s->names, i);

		if (name->inode == best->key && is_identity(name->key)) {
			remove_name(s, i, true);
			return 0;
		}
	}

	return -ENOSPC;
}
