/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/execs.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "kernel/bpf.h"
#include "kernel/execs-abi.h"
#include "kernel/tracefs.h"

#define TRACEPOINT "sched:sched_process_exec"
#define PATH_FIELD " filename;\toffset:"

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/execs-object.h"
};

struct Execs {
	ExecHandler *handler;
	void *userdata;
	struct ring_buffer *ring;
	int ring_fd, event_fd;
};

static int on_record(void *userdata, void *data, size_t size)
{
	const Execs *e = userdata;

	e->handler(*(const uint32_t *)data, e->userdata);
	return 0;
}

static int read_format(uint64_t *id, uint64_t *path_field)
{
	CLEANUP(buffer_clear) Buffer format = {};
	int r = tracefs_read(TRACEPOINT, "format", &format);
	const char *number, *field;

	if (r < 0)
		return r;

	number = strstr((const char *)format.data, "\nID: ");
	field = strstr((const char *)format.data, PATH_FIELD);
	if (!number || !field)
		return -EPROTO;

	*id = strtoull(number + strlen("\nID: "), NULL, 10);
	*path_field = strtoull(field + strlen(PATH_FIELD), NULL, 10);
	return 0;
}

static int load(uint64_t path_field, struct bpf_object **out)
{
	ExecsControl control = { .path_field = path_field };
	int r = bpf_open(object_file, sizeof(object_file), out);
	struct stat ns;

	if (stat("/proc/self/ns/pid", &ns) == 0) {
		control.pid_ns_device = ns.st_dev;
		control.pid_ns_inode = ns.st_ino;
	}

	r = r ?: bpf_resize(*out, "pids", getpagesize());
	r = r ?: bpf_object__load(*out);
	return r     ?:
		       bpf_map_update_elem(bpf_object__find_map_fd_by_name(*out, "control"),
					   &(uint32_t){ 0 }, &control, 0);
}

/* One event on any CPU runs the program on all. */
static int attach(Execs *e, uint64_t id, int program)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = id,
		.disabled = true,
	};

	e->event_fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
				   PERF_FLAG_FD_CLOEXEC);
	if (e->event_fd < 0 || ioctl(e->event_fd, PERF_EVENT_IOC_SET_BPF, program) < 0)
		return negative_errno();

	return 0;
}

int execs_new(ExecHandler *handler, void *userdata, Execs **out)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	CLEANUP(execs_freep) Execs *e = malloc(sizeof(*e));
	uint64_t id = 0, path_field = 0;
	int r;

	if (!e)
		return -ENOMEM;

	*e = (Execs){ .handler = handler, .userdata = userdata, .ring_fd = -1, .event_fd = -1 };
	r = read_format(&id, &path_field) ?: load(path_field, &object);
	if (r != 0)
		return r;

	e->ring_fd = fcntl(bpf_object__find_map_fd_by_name(object, "pids"), F_DUPFD_CLOEXEC, 3);
	e->ring = e->ring_fd < 0 ? NULL : ring_buffer__new(e->ring_fd, on_record, e, NULL);
	if (!e->ring)
		return negative_errno();

	r = attach(e, id, bpf_program__fd(bpf_object__next_program(object, NULL)));
	if (r == 0)
		*out = TAKE_PTR(e);
	return r;
}

Execs *execs_free(Execs *e)
{
	if (!e)
		return NULL;

	closep(&e->event_fd);
	ring_buffer__free(e->ring);
	closep(&e->ring_fd);
	free(e);
	return NULL;
}

int execs_fd(const Execs *e)
{
	return e->ring_fd;
}

void execs_read(Execs *e)
{
	(void)ring_buffer__consume(e->ring);
}
