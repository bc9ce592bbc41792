/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/modulefile.h"

#include <fts.h>
#include <sys/utsname.h>

#include "symbols/identity.h"
#include "symbols/sysroot.h"
#include "symbols/unpack.h"

/* Not from modules.dep, which lists one file for each name, and only once depmod has run. */
int module_files_list(const char *release, Pool *paths)
{
	char top[PATH_MAX];
	struct utsname system;
	FTS *walk;
	int r = 0;

	if (uname(&system) < 0)
		return negative_errno();

	sysroot_path(top, "/lib/modules/%s", release ?: system.release);
	walk = fts_open((char *[]){ top, NULL },
			FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!walk)
		return errno == ENOMEM ? -ENOMEM : 0;

	for (const FTSENT *entry; r >= 0 && (entry = fts_read(walk));)
		if (strstr(entry->fts_name, ".ko"))
			r = pool_add(paths, entry->fts_path);

	fts_close(walk);
	return MIN(r, 0);
}

/* What follows "NAME.ko" in the file's name, or NULL if it is another module's. */
static const char *suffix_of(const char *path, const char *name)
{
	const char *file = basename(path);

	for (; *name; name++, file++)
		if ((*file == '-' ? '_' : *file) != (*name == '-' ? '_' : *name))
			return NULL;

	return startswith(file, ".ko");
}

static int open_packed(ElfFile *f, const char *path, const Packing *packing)
{
	CLEANUP(buffer_clear) Buffer image = {};
	int r;

	f->fd = regular_file_open(path);
	r = f->fd < 0 ? f->fd : unpack(f->fd, path, packing, &image);
	if (r < 0)
		return r;

	elf_version(EV_CURRENT);
	f->image = TAKE_PTR(image.data);
	f->elf = elf_memory(f->image, image.size);
	return 0;
}

int module_file_open(const Pool *paths, const char *name, const char *identity, ElfFile *out)
{
	for (uint32_t i = 0; i < pool_size(paths); i++) {
		const char *path = pool_get(paths, i), *suffix = suffix_of(path, name);
		const Packing *packing;
		int r;

		if (!suffix)
			continue;

		packing = packing_of(suffix);
		r = packing ? open_packed(out, path, packing) : elf_file_open(out, path);
		if (r == 0 && elf_kind(out->elf) == ELF_K_ELF && identity_matches(identity, out))
			return 0;
		elf_file_close(out);
	}

	return -ENOENT;
}
