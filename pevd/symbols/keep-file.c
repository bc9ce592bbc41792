/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/keep-file.h"

#include <fcntl.h>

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

static bool has_other_debug_folder(uint32_t tid)
{
	struct stat theirs, ours;

	return rooted_glance(tid, DEBUG_DIR, &theirs) &&
	       (lstat(DEBUG_DIR, &ours) < 0 || !is_same_file(&theirs, &ours));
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

	if (fstat(file->fd, &st) < 0)
		return;

	/* The system's stripped files are nearly all that a boot has, and are spared the lists. */
	is_ours = is_same_file(&st, &q->ours);
	if (is_ours && !has_symtab)
		(void)store_add(k->store, q->identity, file);
	else if (is_news(k, q, &st, 0))
		(void)store_add_variant(k->store, q->identity, q->path, file);

	if (tid != 0 && !has_symtab && (!is_ours || has_other_debug_folder(tid)))
		keep_debug_file(k, q, tid, file);
}

/* An inode's number tells nothing in another file system, so only a build ID is looked for. */
static void keep_from_other_roots(FileKeeper *k, const Request *q)
{
	if (identity_is_inode(q->identity) || store_has_variant(k->store, q->identity, q->path))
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
	uint32_t tid = rooted_find_thread(pid);
	struct stat theirs = {};
	bool is_apart;

	if (fstatat(AT_FDCWD, path, &q.ours, AT_NO_AUTOMOUNT) < 0)
		q.ours = (struct stat){};

	is_apart = tid != 0 &&
		   (!rooted_glance(tid, path, &theirs) || !is_same_file(&theirs, &q.ours));
	if (!is_apart && needs_no_look(k, &q) && (tid == 0 || !has_other_debug_folder(tid)))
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
