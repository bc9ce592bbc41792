/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/keep-file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "symbols/debugfile.h"
#include "symbols/identity.h"
#include "symbols/rooted.h"
#include "symbols/sampled-file.h"
#include "symbols/store-variants.h"

#define MAX_SEEN 8192

typedef struct Seen {
	uint64_t key;
} Seen;

typedef struct Request {
	const char *identity, *path;
	struct stat ours; /* of what we have at that path; zeroed if there is nothing */
} Request;

void file_keeper_init(FileKeeper *k, Store *store)
{
	*k = (FileKeeper){ .store = store, .roots = ROOTS_NONE, .seen = TABLE_OF(Seen) };
}

void file_keeper_clear(FileKeeper *k)
{
	roots_clear(&k->roots);
	early_copies_clear(&k->early);
	table_clear(&k->seen);
}

/* Whether this file, as it is now, has not been met yet for that thread, or for any if it is 0. */
static bool is_news(FileKeeper *k, const Request *q, const struct stat *st, uint32_t tid)
{
	const uint64_t words[] = {
		hash_bytes(q->identity, strlen(q->identity)),
		hash_bytes(q->path, strlen(q->path)),
		st->st_dev,
		st->st_ino,
		st->st_ctim.tv_sec,
		st->st_ctim.tv_nsec,
		tid,
	};
	uint64_t hash = hash_bytes(words, sizeof(words));

	if (k->seen.n >= MAX_SEEN || k->seen_removals != k->store->n_removals)
		table_clear(&k->seen);
	k->seen_removals = k->store->n_removals;

	if (table_find(&k->seen, &hash))
		return false;

	(void)table_add(&k->seen, &hash);
	return true;
}

static bool has_other_debug_folder(FileKeeper *k, uint32_t tid)
{
	struct stat theirs, ours;

	if (tid != k->plain_tid && rooted_glance(tid, DEBUG_DIR, &theirs) &&
	    (lstat(DEBUG_DIR, &ours) < 0 || !is_same_file(&theirs, &ours)))
		return true;

	k->plain_tid = tid;
	return false;
}

static void keep_debug_file(FileKeeper *k, const Request *q, uint32_t tid, const ElfFile *file)
{
	CLEANUP(elf_file_close) ElfFile debug = ELF_FILE_NONE;
	struct stat st;

	/* Without a build ID there is only one file, and each search would read its debug file whole. */
	if (identity_is_inode(q->identity) && store_has_variant(k->store, q->identity, q->path))
		return;

	if (debug_file_open_for(tid, file->elf, q->path, &debug) == 0 &&
	    fstat(debug.fd, &st) == 0 && is_news(k, q, &st, 0))
		(void)store_add_debug_file(k->store, q->identity, q->path, &debug);
}

/* `tid` is that of a thread that sees the file, or 0. */
static void keep_opened(FileKeeper *k, const Request *q, uint32_t tid, const ElfFile *file)
{
	GElf_Shdr section;
	bool has_symtab = elf_section_of_type(file->elf, SHT_SYMTAB, &section), is_ours;
	struct stat st;

	if (elf_file_stat(file, &st) < 0)
		return;

	/* The system's stripped files are nearly all that a boot has, and are spared the lists. */
	is_ours = is_same_file(&st, &q->ours);
	if (is_ours && !has_symtab)
		(void)store_add(k->store, q->identity, file);
	else if (is_news(k, q, &st, 0))
		(void)store_add_variant(k->store, q->identity, q->path, file);

	if (tid != 0 && !has_symtab && (!is_ours || has_other_debug_folder(k, tid)))
		keep_debug_file(k, q, tid, file);
}

/* An inode's number tells nothing in another file system, so only a build ID is looked for. */
static void keep_from_other_roots(FileKeeper *k, const Request *q)
{
	if (identity_is_inode(q->identity) || store_has_variant(k->store, q->identity, q->path))
		return;
	/* One of the system's stripped files, as from the initramfs, is worth no search. */
	if (!store_would_take(k->store, q->identity) &&
	    !store_has_variant(k->store, q->identity, STORE_ANY_PATH))
		return;

	roots_update(&k->roots);
	for (uint32_t i = 0; i < k->roots.table.n; i++) {
		CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
		uint32_t tid = ((const Root *)table_at(&k->roots.table, i))->tid;
		struct stat st;

		if (rooted_glance(tid, q->path, &st) && !is_same_file(&st, &q->ours) &&
		    rooted_open_elf(tid, q->path, &file) == 0 &&
		    identity_matches(q->identity, &file))
			keep_opened(k, q, tid, &file);
	}
}

static void keep_early_copies(FileKeeper *k, const Request *q, uint32_t pid)
{
	for (size_t i = k->early.n; i-- > 0;) {
		const EarlyCopy *copy = &k->early.all[i];
		bool is_inode = identity_is_inode(q->identity);

		if (!streq(copy->path, q->path) || (is_inode && copy->pid != pid) ||
		    !identity_matches(q->identity, &copy->file))
			continue;

		keep_opened(k, q, 0, &copy->file);
		if (copy->debug.elf)
			(void)store_add_debug_file(k->store, q->identity, q->path, &copy->debug);
		early_copies_remove(&k->early, i);
	}
}

/* It is older than the boot, so it can be named from its path, and the copy is only the last resort. */
static bool needs_no_look(const FileKeeper *k, const Request *q)
{
	return q->ours.st_ino != 0 && !store_would_take(k->store, q->identity) &&
	       !file_changed_since(&q->ours, 0);
}

void file_keeper_keep(FileKeeper *k, uint32_t pid, const char *identity, const char *path)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	Request q = { .identity = identity, .path = path };
	struct stat theirs = {};
	bool is_there = rooted_glance(pid, path, &theirs);
	uint32_t tid = is_there ? pid : rooted_find_thread(pid);
	bool is_apart;

	if (fstatat(AT_FDCWD, path, &q.ours, AT_NO_AUTOMOUNT) < 0)
		q.ours = (struct stat){};

	keep_early_copies(k, &q, pid);
	is_there = is_there || (tid != 0 && tid != pid && rooted_glance(tid, path, &theirs));
	is_apart = tid != 0 && (!is_there || !is_same_file(&theirs, &q.ours));
	if (!is_apart && needs_no_look(k, &q) && (tid == 0 || !has_other_debug_folder(k, tid)))
		return;
	if (tid != 0 && !is_news(k, &q, &theirs, tid))
		return;

	if ((!is_apart && identity_open(identity, path, &file) == 0) ||
	    (tid != 0 && sampled_file_open_for(tid, identity, path, &file) == 0))
		keep_opened(k, &q, tid, &file);
	else if (is_apart && identity_open(identity, path, &file) == 0)
		keep_opened(k, &q, 0, &file);
	else
		keep_from_other_roots(k, &q);
}

/* The link gives the path from the namespace's root, and a record of the mapping from the process's. */
static const char *read_program_path(uint32_t pid, char out[PATH_MAX])
{
	char link[32], root[PATH_MAX];
	const char *below;
	ssize_t n, n_root;

	snprintf(link, sizeof(link), "/proc/%" PRIu32 "/exe", pid);
	n = readlink(link, out, PATH_MAX - 1);
	snprintf(link, sizeof(link), "/proc/%" PRIu32 "/root", pid);
	n_root = readlink(link, root, sizeof(root) - 1);
	if (n <= 0 || n_root <= 0)
		return NULL;

	out[n] = root[n_root] = '\0';
	below = startswith(out, root);
	return below && below[0] == '/' ? below : out;
}

void file_keeper_note_exec(FileKeeper *k, uint32_t pid)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE, debug = ELF_FILE_NONE;
	char link[32], name[PATH_MAX], build_id[BUILD_ID_SIZE];
	CLEANUP(freep) char *path = NULL;
	const char *below;
	GElf_Shdr section;
	struct stat st, opened;
	EarlyCopy *known;
	Request q = {};

	snprintf(link, sizeof(link), "/proc/%" PRIu32 "/exe", pid);
	below = stat(link, &st) == 0 ? read_program_path(pid, name) : NULL;
	path = below ? path_undeleted(below) : NULL;
	if (!path)
		return;

	/* One of ours is left alone: our umount of it would reach the namespace, and find it busy. */
	if (fstatat(AT_FDCWD, path, &q.ours, AT_NO_AUTOMOUNT) == 0 && is_same_file(&st, &q.ours))
		return;

	/* The process may have executed yet another program meanwhile. */
	if (elf_file_open(&file, link) < 0 || elf_file_stat(&file, &opened) < 0 ||
	    !is_same_file(&st, &opened))
		return;

	/* Nobody asks again for an object that is known, if its new process has ended by then. */
	q.identity = elf_build_id(file.elf, build_id);
	q.path = path;
	if (store_need(k->store, q.identity, pid)) {
		keep_opened(k, &q, pid, &file);
		return;
	}

	known = early_copies_find(&k->early, path, &file);
	if (known) {
		known->pid = pid;
		return;
	}

	if (!elf_section_of_type(file.elf, SHT_SYMTAB, &section))
		(void)debug_file_open_for(pid, file.elf, path, &debug);
	(void)early_copies_add(&k->early, pid, path, &file, &debug);
}
