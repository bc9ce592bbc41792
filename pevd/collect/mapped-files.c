/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/mapped-files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/file.h"

#define MAX_FILES 4096

/* Draining must not wait for a server. pevd depends on its own file system anyway. */
static bool is_local(const MmapRecord *map, dev_t own_device)
{
	return map->major != 0 || makedev(map->major, map->minor) == own_device;
}

void mapped_files_date(Table *files, MmapRecord *map, const char *path, uint64_t boottime,
		       dev_t own_device)
{
	struct MappedFileKey key;
	MappedFile *file;
	struct stat st;
	int position;

	if (map->inode == 0 || path[0] != '/' || !is_local(map, own_device) ||
	    fstatat(AT_FDCWD, path, &st, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) < 0 ||
	    st.st_ino != map->inode || file_changed_since(&st, boottime))
		return;

	if (files->n >= MAX_FILES)
		table_clear(files);

	key = (struct MappedFileKey){ st.st_dev, st.st_ino, st.st_ctim.tv_sec, st.st_ctim.tv_nsec };
	position = table_add(files, &key);
	if (position < 0)
		return;

	file = table_at(files, position);
	file->first = file->first ?: boottime;
	map->known_since = file->first;
	map->flags |= MMAP_KNOWN_SINCE;
}
