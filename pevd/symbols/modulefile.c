/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/modulefile.h"

#include <elfutils/libdwelf.h>
#include <fts.h>
#include <sys/utsname.h>
#include <zstd.h>

#include "base/file.h"
#include "symbols/identity.h"
#include "symbols/sysroot.h"

#define MAX_UNPACKED_SIZE (256 << 20)

DEFINE_CLEANUP(ZSTD_DCtx *, ZSTD_freeDCtx)

/* Not from modules.dep, which lists one file for each name, and only once depmod has run. */
int module_files_list(Pool *paths)
{
	char top[PATH_MAX];
	struct utsname system;
	FTS *walk;
	int r = 0;

	if (uname(&system) < 0)
		return negative_errno();

	sysroot_path(top, "/lib/modules/%s", system.release);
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

/* libdw unpacks xz and gzip, but Debian builds it without zstd. */
static int unpack_zstd(ElfFile *f)
{
	CLEANUP(ZSTD_freeDCtxp) ZSTD_DCtx *context = ZSTD_createDCtx();
	CLEANUP(buffer_clear) Buffer packed = {}, image = {};
	int r = file_read_fd(f->fd, &packed);
	ZSTD_inBuffer in = { .src = packed.data, .size = packed.size };

	if (r < 0)
		return r;

	for (size_t left = 1; left > 0;) {
		ZSTD_outBuffer out = { .size = ZSTD_DStreamOutSize() };

		out.dst = buffer_extend(&image, out.size);
		if (!out.dst || !context)
			return -ENOMEM;

		left = ZSTD_decompressStream(context, &out, &in);
		if (ZSTD_isError(left) || (left > 0 && out.pos == 0 && in.pos == in.size))
			return -ENOEXEC;
		image.size -= out.size - out.pos;
		if (image.size > MAX_UNPACKED_SIZE)
			return -EFBIG;
	}

	f->image = TAKE_PTR(image.data);
	f->elf = elf_memory(f->image, image.size);
	return 0;
}

static int open_packed(ElfFile *f, const char *path, const char *suffix)
{
	f->fd = regular_file_open(path);
	if (f->fd < 0)
		return f->fd;

	elf_version(EV_CURRENT);
	if (streq(suffix, ".zst"))
		return unpack_zstd(f);

	f->elf = dwelf_elf_begin(f->fd);
	return 0;
}

int module_file_open(const Pool *paths, const char *name, const char *identity, ElfFile *out)
{
	for (uint32_t i = 0; i < pool_size(paths); i++) {
		const char *path = pool_get(paths, i), *suffix = suffix_of(path, name);
		int r;

		if (!suffix)
			continue;

		r = suffix[0] ? open_packed(out, path, suffix) : elf_file_open(out, path);
		if (r == 0 && elf_kind(out->elf) == ELF_K_ELF && identity_matches(identity, out))
			return 0;
		elf_file_close(out);
	}

	return -ENOENT;
}
