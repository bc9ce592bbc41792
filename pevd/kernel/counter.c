/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/counter.h"

#include <limits.h>

#include "kernel/bpf.h"

/* The number is the version of counter.bpf.c's map. */
#define PIN_PREFIX BPF_FS "/pevd_count_1_"

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/counter-object.h"
};

struct Counter {
	int map_fd, program_fd;
	char *name;
	size_t n_cpus;
	uint64_t *skipped; /* room to read the skipped hits into; it lies after `last` */
	uint64_t last[]; /* what the program's map had when it was last read */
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

static const char *skipped_path(char out[PATH_MAX], const char *name)
{
	snprintf(out, PATH_MAX, PIN_PREFIX "%s-skipped", name);
	return out;
}

static void unpin(const char *name)
{
	char path[PATH_MAX];

	unlink(map_path(path, name));
	unlink(skipped_path(path, name));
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

static int open_program(const char *name)
{
	char path[PATH_MAX];
	CLEANUP(closep) int link = bpf_obj_get(link_path(path, name, 0));
	struct bpf_link_info info = {};

	if (link < 0)
		return link;

	return bpf_obj_get_info_by_fd(link, &info, &(uint32_t){ sizeof(info) }) ?:
		       bpf_prog_get_fd_by_id(info.prog_id);
}

int counter_open(const char *name, Counter **out)
{
	CLEANUP(counter_freep) Counter *c = NULL;
	int n_cpus = libbpf_num_possible_cpus();
	char path[PATH_MAX];

	if (n_cpus < 0)
		return n_cpus;

	c = calloc(1, sizeof(*c) + 2 * sizeof(*c->last) * n_cpus);
	if (!c)
		return -ENOMEM;

	c->n_cpus = n_cpus;
	c->skipped = c->last + n_cpus;
	c->map_fd = bpf_obj_get(map_path(path, name));
	c->program_fd = open_program(name);
	c->name = strdup(name);
	if (c->map_fd < 0 || c->program_fd < 0)
		return MIN(c->map_fd, c->program_fd);
	if (!c->name)
		return -ENOMEM;

	*out = TAKE_PTR(c);
	return 0;
}

Counter *counter_free(Counter *c)
{
	if (!c)
		return NULL;

	closep(&c->map_fd);
	closep(&c->program_fd);
	free(c->name);
	free(c);
	return NULL;
}

/* It is like the program's own map, but only the daemon writes to it. */
static int open_skipped(const char *name)
{
	char path[PATH_MAX];
	CLEANUP(closep) int fd = bpf_obj_get(skipped_path(path, name));

	if (fd != -ENOENT)
		return TAKE_FD(fd);

	fd = bpf_map_create(BPF_MAP_TYPE_PERCPU_ARRAY, "skipped", sizeof(uint32_t),
			    sizeof(uint64_t), 1, NULL);
	return fd < 0 ? fd : bpf_obj_pin(fd, path) ?: TAKE_FD(fd);
}

/*
 * The kernel skips the program on a CPU where it is under way already, as in a task that has been
 * preempted. It tells how often, but not where. Those that are new are put down to `busiest`, and that
 * is pinned, so that no CPU's count goes back in a later process.
 */
static int add_skipped(const Counter *c, uint64_t total, size_t busiest, uint64_t *values)
{
	CLEANUP(closep) int fd = open_skipped(c->name);
	uint64_t *skipped = c->skipped;
	int r = fd < 0 ? fd : bpf_map_lookup_elem(fd, &(uint32_t){ 0 }, skipped);

	if (r < 0)
		return r;

	for (size_t i = 0; i < c->n_cpus; i++)
		total -= skipped[i];
	skipped[busiest] += total;
	for (size_t i = 0; i < c->n_cpus; i++)
		values[i] += skipped[i];

	return total > 0 ? bpf_map_update_elem(fd, &(uint32_t){ 0 }, skipped, BPF_ANY) : 0;
}

int counter_read(Counter *c, uint64_t *values)
{
	struct bpf_prog_info info = {};
	size_t busiest = 0;
	int r = bpf_map_lookup_elem(c->map_fd, &(uint32_t){ 0 }, values) ?:
			bpf_obj_get_info_by_fd(c->program_fd, &info, &(uint32_t){ sizeof(info) });

	if (r < 0)
		return r;

	for (size_t i = 0; i < c->n_cpus; i++)
		if (values[i] - c->last[i] > values[busiest] - c->last[busiest])
			busiest = i;
	memcpy(c->last, values, c->n_cpus * sizeof(*values));

	return info.recursion_misses > 0 ? add_skipped(c, info.recursion_misses, busiest, values) :
					   0;
}
