/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/counter.h"

#include <limits.h>

#include "kernel/bpf.h"

/* The number is the version of counter.bpf.c's map. */
#define PIN_PREFIX BPF_FS "/pevd_count_1_"

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/counter-object.h"
};

static const char *map_path(char out[PATH_MAX], const char *name)
{
	snprintf(out, PATH_MAX, PIN_PREFIX "%s", name);
	return out;
}

/* No event's name has a "-". */
static const char *link_path(char out[PATH_MAX], const char *name, size_t i)
{
	snprintf(out, PATH_MAX, PIN_PREFIX "%s-%zu", name, i);
	return out;
}

static void unpin(const char *name)
{
	char path[PATH_MAX];

	unlink(map_path(path, name));
	for (size_t i = 0; i < COUNTER_MAX_TRACEPOINTS; i++)
		unlink(link_path(path, name, i));
}

int counter_start(const char *name, const char *const *tracepoints, bool weighted)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	struct bpf_program *program, *used = NULL;
	char path[PATH_MAX];
	int r = bpf_check_fs() ?: bpf_open(object_file, sizeof(object_file), &object);

	if (r < 0)
		return r;

	bpf_object__for_each_program(program, object) {
		bool wanted =
			streq(bpf_program__name(program), weighted ? "pevd_weigh" : "pevd_count");

		(void)bpf_program__set_autoload(program, wanted);
		used = wanted ? program : used;
	}

	unpin(name);
	r = bpf_object__load(object);
	for (size_t i = 0; tracepoints[i] && r == 0; i++)
		r = bpf_pin_link(bpf_program__attach_raw_tracepoint(used, tracepoints[i]),
				 link_path(path, name, i));

	/* Last, so that where there is a map, all is there. */
	if (r == 0)
		r = bpf_obj_pin(bpf_object__find_map_fd_by_name(object, "count"),
				map_path(path, name));
	if (r < 0)
		unpin(name);
	return r;
}

int counter_open(const char *name)
{
	char path[PATH_MAX];

	return bpf_obj_get(map_path(path, name));
}

int counter_read(int fd, uint64_t *values)
{
	return bpf_map_lookup_elem(fd, &(uint32_t){ 0 }, values);
}
