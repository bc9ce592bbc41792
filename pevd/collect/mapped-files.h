/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/types.h>

#include "base/table.h"
#include "kernel/record.h"

/*
 * Without a build ID, a file is known by its inode and the time of the mapping, so each process would
 * have its own libc in the profile. This gives all mappings of an unchanged file the first one's time.
 */
typedef struct MappedFile {
	struct MappedFileKey {
		uint64_t device, inode, changed_s, changed_ns;
	} key;
	uint64_t first; /* CLOCK_BOOTTIME */
} MappedFile;

/* `files` is a table of MappedFile. Where it can tell, it sets MMAP_KNOWN_SINCE. */
void mapped_files_date(Table *files, MmapRecord *map, const char *path, uint64_t boottime,
		       dev_t own_device);
