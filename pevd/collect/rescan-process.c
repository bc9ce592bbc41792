/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/rescan.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "collect/batch.h"
#include "collect/comms.h"
#include "model/executor.h"

/* Skips a word, and the spaces after it. */
static char *next_word(char *p)
{
	p += strcspn(p, " ");
	return p + strspn(p, " ");
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE NAME" */
static void scan_mapping(Buffer *batch, uint32_t pid, char *line, uint64_t time)
{
	char *mode = next_word(line), *offset = next_word(mode);
	char *inode = next_word(next_word(offset)), *name = next_word(inode), *dash;
	MmapRecord map = { .pid = pid, .start = strtoull(line, &dash, 16) };

	if (*dash != '-' || strlen(mode) < 3 || mode[2] != 'x')
		return;

	map.size = strtoull(dash + 1, NULL, 16) - map.start;
	map.offset = strtoull(offset, NULL, 16);
	map.inode = strtoull(inode, NULL, 10);
	batch_put(batch, PERF_RECORD_MMAP2, &map, sizeof(map), name[0] ? name : "//anon", time);
}

/* A leader that has exited has none, though its process lives on. */
static void read_maps_of_any_thread(uint32_t pid, Buffer *maps)
{
	struct dirent *entry;
	char path[32];
	DIR *tasks;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return;

	while (maps->size == 0 && (entry = readdir(tasks))) {
		snprintf(path, sizeof(path), "%lu/maps", strtoul(entry->d_name, NULL, 10));
		if (file_read(dirfd(tasks), path, maps) < 0)
			buffer_clear(maps);
	}
	closedir(tasks);
}

static bool has_a_name(uint32_t pid)
{
	CLEANUP(buffer_clear) Buffer room = {};
	const char *name;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/comm", pid);
	name = comm_read(AT_FDCWD, path, &room);
	return name && !could_name_executor(name);
}

bool rescan_process(Buffer *batch, uint32_t pid, uint64_t time)
{
	CLEANUP(buffer_clear) Buffer maps = {};
	char path[32], *rest;
	struct stat tasks;
	uint64_t n_threads;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	if (stat(path, &tasks) < 0 || tasks.st_nlink <= 2)
		return false;

	snprintf(path, sizeof(path), "/proc/%u/maps", pid);
	if (file_read(AT_FDCWD, path, &maps) < 0)
		return false;

	/* The folder has a link for each thread, beside the usual two. */
	n_threads = tasks.st_nlink - 2;
	batch_put_note(batch, NOTE_PROCESS,
		       (Note){ .subject = pid, .field = has_a_name(pid), .value = n_threads });
	if (maps.size == 0 && n_threads > 1) {
		batch_put(batch, PERF_RECORD_EXIT, &(TaskRecord){ .pid = pid, .tid = pid },
			  sizeof(TaskRecord), "", time);
		read_maps_of_any_thread(pid, &maps);
	}

	for (rest = (char *)maps.data; rest;)
		scan_mapping(batch, pid, strsep(&rest, "\n"), time);
	return true;
}
