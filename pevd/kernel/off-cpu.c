/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/off-cpu.h"

#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "kernel/bpf.h"

#define PINS BPF_FS "/pevd_off_cpu_1"
/* Renamed when it is complete. */
#define NEW_PINS PINS "_new"

/* The wake-ups come first, or a sleep could begin whose end goes unseen. */
static const char *const link_names[] = { "pevd_wakeup", "pevd_switch", "pevd_wakeup_new" };
static const char *const map_names[] = { "totals", "expiry", "records", "copies" };

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/off-cpu-object.h"
};

struct OffCpu {
	int flush_fd, totals_fd, expiry_fd;
	BpfRing ring;
	CopyRing copies;
};

static const char *pin_path(char out[PATH_MAX], const char *folder, const char *name)
{
	snprintf(out, PATH_MAX, "%s/%s", folder, name);
	return out;
}

static int pin_link(struct bpf_object *object, const char *name)
{
	char path[PATH_MAX];

	return bpf_pin_link(bpf_program__attach(bpf_object__find_program_by_name(object, name)),
			    pin_path(path, NEW_PINS, name));
}

static int pin_all(struct bpf_object *object)
{
	int totals_fd = bpf_object__find_map_fd_by_name(object, "totals");
	int r = mkdir(NEW_PINS, 0700) < 0 ? negative_errno() : 0;
	char path[PATH_MAX];

	for (size_t i = 0; i < ELEMENTSOF(link_names) && r == 0; i++)
		r = pin_link(object, link_names[i]);
	if (r == 0)
		r = bpf_map_update_elem(totals_fd, &(uint32_t){ 0 },
					&(OffCpuTotals){ .started = clock_now(CLOCK_BOOTTIME) }, 0);
	for (size_t i = 0; i < ELEMENTSOF(map_names) && r == 0; i++)
		r = bpf_obj_pin(bpf_object__find_map_fd_by_name(object, map_names[i]),
				pin_path(path, NEW_PINS, map_names[i]));
	if (r == 0)
		r = bpf_program__pin(bpf_object__find_program_by_name(object, "pevd_flush"),
				     NEW_PINS "/pevd_flush");
	if (r == 0 && rename(NEW_PINS, PINS) < 0)
		r = negative_errno();

	return r;
}

static int start(const char **step)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	int r = bpf_load_with_ring(object_file, sizeof(object_file), copy_ring_prepare, &object,
				   step);

	if (r < 0)
		return r;

	*step = "attach the BPF programs";
	bpf_remove_pins(NEW_PINS);
	r = pin_all(object);
	if (r < 0)
		bpf_remove_pins(NEW_PINS);
	return r;
}

static int open_pins(OffCpu *o)
{
	int r = bpf_ring_open(&o->ring, PINS "/records");

	/* Without it the sleeps still count, and their stacks are cut. */
	(void)copy_ring_open_pinned(&o->copies, PINS "/copies");
	o->flush_fd = bpf_obj_get(PINS "/pevd_flush");
	o->totals_fd = bpf_obj_get(PINS "/totals");
	o->expiry_fd = bpf_obj_get(PINS "/expiry");
	return MIN(MIN(o->flush_fd, o->expiry_fd), MIN(r, o->totals_fd));
}

int off_cpu_new(OffCpu **out, const char **step)
{
	CLEANUP(off_cpu_freep) OffCpu *o = NULL;
	int r = off_cpu_is_pinned() ? 0 : start(step);

	if (r < 0)
		return r;

	*step = "open the BPF ring in " PINS;
	o = calloc(1, sizeof(*o));
	r = o ? open_pins(o) : -ENOMEM;
	if (r < 0)
		return r;

	*out = TAKE_PTR(o);
	return 0;
}

OffCpu *off_cpu_free(OffCpu *o)
{
	if (!o)
		return NULL;

	bpf_ring_close(&o->ring);
	copy_ring_close(&o->copies);
	closep(&o->flush_fd);
	closep(&o->totals_fd);
	closep(&o->expiry_fd);
	free(o);
	return NULL;
}

bool off_cpu_is_pinned(void)
{
	return access(PINS, F_OK) == 0;
}

void off_cpu_detach(void)
{
	char path[PATH_MAX];

	for (size_t n = ELEMENTSOF(link_names); n-- > 0;)
		unlink(pin_path(path, PINS, link_names[n]));
}

void off_cpu_unpin(void)
{
	bpf_remove_pins(PINS);
	bpf_remove_pins(NEW_PINS);
}

BpfRing *off_cpu_ring(OffCpu *o)
{
	return &o->ring;
}

const CopyRing *off_cpu_copies(const OffCpu *o)
{
	return &o->copies;
}

int off_cpu_totals(const OffCpu *o, OffCpuTotals *out)
{
	return bpf_map_lookup_elem(o->totals_fd, &(uint32_t){ 0 }, out);
}

uint64_t off_cpu_expiry(const OffCpu *o)
{
	uint64_t time;

	return bpf_map_lookup_elem(o->expiry_fd, &(uint32_t){ 0 }, &time) == 0 ? time : 0;
}

int off_cpu_set_expiry(const OffCpu *o, uint64_t time)
{
	return bpf_map_update_elem(o->expiry_fd, &(uint32_t){ 0 }, &time, 0);
}

int off_cpu_flush(const OffCpu *o)
{
	struct bpf_test_run_opts options = { .sz = sizeof(options) };

	return bpf_prog_test_run_opts(o->flush_fd, &options);
}
