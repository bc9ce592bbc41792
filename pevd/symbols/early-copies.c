/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/early-copies.h"

#include "base/file.h"
#include "symbols/rooted.h"
#include "symbols/store-ranges.h"
#include "symbols/store-write.h"

static void copy_clear(EarlyCopy *copy)
{
	free(copy->path);
	elf_file_close(&copy->file);
	elf_file_close(&copy->debug);
}

void early_copies_remove(EarlyCopies *e, size_t position)
{
	copy_clear(&e->all[position]);
	memmove(&e->all[position], &e->all[position + 1], (--e->n - position) * sizeof(EarlyCopy));
}

void early_copies_clear(EarlyCopies *e)
{
	while (e->n > 0)
		early_copies_remove(e, e->n - 1);
}

EarlyCopy *early_copies_find(EarlyCopies *e, const char *path, const ElfFile *file)
{
	struct stat st;

	if (elf_file_stat(file, &st) < 0)
		return NULL;

	for (EarlyCopy *copy = e->all; copy < e->all + e->n; copy++)
		if (streq(copy->path, path) && is_same_file(copy->file.origin, &st) &&
		    memcmp(&copy->file.origin->st_ctim, &st.st_ctim, sizeof(st.st_ctim)) == 0)
			return copy;

	return NULL;
}

/* Adds its size to `bytes`. */
static int copy_file(const ElfFile *from, bool with_unwind_tables, uint64_t *bytes, ElfFile *out)
{
	CLEANUP(buffer_clear) Buffer ranges = {};
	CLEANUP(freep) struct stat *origin = malloc(sizeof(*origin));
	CLEANUP(closep) int fd = -1;
	int r = origin ? elf_file_stat(from, origin) : -ENOMEM;

	r = r ?: ranges_find(from->elf, with_unwind_tables, &ranges);
	if (r != 0)
		return r;
	if (*bytes + ranges_most_room(&ranges) > EARLY_MAX_BYTES)
		return -ENOSPC;

	fd = memfd_new("early-copy");
	r = fd < 0 ? fd : store_write_ranges(fd, from->fd, &ranges);
	r = r ?: elf_file_adopt(out, TAKE_FD(fd));
	if (r != 0)
		return r;

	out->origin = TAKE_PTR(origin);
	*bytes += ranges_most_room(&ranges);
	return 0;
}

static uint64_t bytes_of(const EarlyCopies *e)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < e->n; i++)
		bytes += e->all[i].bytes;

	return bytes;
}

int early_copies_add(EarlyCopies *e, uint32_t pid, const char *path, const ElfFile *file,
		     const ElfFile *debug)
{
	EarlyCopy copy = { strdup(path), pid, 0, ELF_FILE_NONE, ELF_FILE_NONE };
	int r = copy.path ? copy_file(file, true, &copy.bytes, &copy.file) : -ENOMEM;

	if (r < 0) {
		copy_clear(&copy);
		return r;
	}

	if (debug->elf)
		(void)copy_file(debug, false, &copy.bytes, &copy.debug);

	while (e->n == EARLY_MAX_COPIES || bytes_of(e) + copy.bytes > EARLY_MAX_BYTES)
		early_copies_remove(e, 0);

	e->all[e->n++] = copy;
	return 0;
}
