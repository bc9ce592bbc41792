/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/comms.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "kernel/record.h"

#define KTHREADD_PID 2

/* One that finds no room has no name, which is shown as unknown. */
static void set(Table *comms, uint32_t tid, const char *name)
{
	Comm comm = { .key = tid };
	int position;

	/* First, for the name may be in the table. */
	snprintf(comm.name, sizeof(comm.name), "%s", name);
	position = table_add(comms, &comm.key);
	if (position >= 0)
		*(Comm *)table_at(comms, position) = comm;
}

static void for_each_id(int dir_fd, const char *path, Table *comms,
			void (*visit)(int dir_fd, uint32_t id, Table *comms))
{
	int fd = openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir) {
		closep(&fd);
		return;
	}

	for (struct dirent *entry; (entry = readdir(dir));)
		if (strtoul(entry->d_name, NULL, 10) > 0)
			visit(fd, strtoul(entry->d_name, NULL, 10), comms);
	closedir(dir);
}

const char *comm_read(int dir_fd, const char *path, Buffer *name)
{
	const char *worker;

	if (file_read(dir_fd, path, name) < 0 || name->size == 0)
		return NULL;

	name->data[name->size - 1] = '\0';
	/* /proc adds the queue that a worker last served, but to a rescuer's name that belongs. */
	worker = startswith((const char *)name->data, "kworker/");
	if (worker && worker[0] != 'R')
		name->data[strcspn((const char *)name->data, "+-")] = '\0';
	return (const char *)name->data;
}

static void scan_thread(int dir_fd, uint32_t tid, Table *comms)
{
	CLEANUP(buffer_clear) Buffer room = {};
	const char *name;
	char path[32];

	snprintf(path, sizeof(path), "%u/comm", tid);
	name = comm_read(dir_fd, path, &room);
	if (name)
		set(comms, tid, name);
}

static void scan_process(int dir_fd, uint32_t pid, Table *comms)
{
	char path[32];

	snprintf(path, sizeof(path), "%u/task", pid);
	for_each_id(dir_fd, path, comms, scan_thread);
}

void comms_rescan(Table *comms)
{
	for (uint32_t i = 0; i < comms->n; i++)
		((Comm *)table_at(comms, i))->exited = true;

	set(comms, 0, "swapper");
	for_each_id(AT_FDCWD, "/proc", comms, scan_process);
}

/* A kernel thread is made with a name of its own, of which no record need tell. */
static void follow_fork(Table *comms, const TaskRecord *task)
{
	const Comm *parent = table_find(comms, &(uint64_t){ task->parent_tid });
	CLEANUP(closep) int proc_fd = -1;

	if (task->parent_tid != KTHREADD_PID) {
		set(comms, task->tid, parent ? parent->name : "");
		return;
	}

	set(comms, task->tid, "");
	proc_fd = open("/proc", O_PATH | O_CLOEXEC);
	if (proc_fd >= 0)
		scan_thread(proc_fd, task->tid, comms);
}

void comms_follow(Table *comms, const struct perf_event_header *header, Reader body)
{
	const char *name;
	CommRecord comm;
	TaskRecord task;
	Comm *known;

	if (header->type == PERF_RECORD_COMM &&
	    record_parse(body, &comm, sizeof(comm), &name, NULL) == 0)
		set(comms, comm.tid, name);

	if ((header->type != PERF_RECORD_FORK && header->type != PERF_RECORD_EXIT) ||
	    record_parse(body, &task, sizeof(task), NULL, NULL) < 0)
		return;

	if (header->type == PERF_RECORD_FORK)
		follow_fork(comms, &task);
	else if ((known = table_find(comms, &(uint64_t){ task.tid })))
		known->exited = true;
}

void comms_prune(Table *comms)
{
	for (uint32_t i = comms->n; i-- > 0;) {
		Comm comm = *(const Comm *)table_at(comms, i);

		if (comm.exited)
			table_remove(comms, &comm.key);
	}
}

void comms_get(const Table *comms, uint32_t tid, char out[PMU_COMM_SIZE])
{
	const Comm *comm = table_find(comms, &(uint64_t){ tid });

	snprintf(out, PMU_COMM_SIZE, "%s", comm && comm->name[0] ? comm->name : "[unknown]");
}
