/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/wait-programs.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "kernel/tracefs.h"

/* Renamed when it is complete. */
#define NEW_PINS WAIT_PINS "_new"
#define LINK_PREFIX "link-"

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/waits-object.h"
};

/* An exit comes before its entry, or a CPU could seem to stay in an interrupt. */
static const struct Hook {
	const char *tracepoint; /* with its system, if the program takes its formatted record */
	const char *program;
	bool is_optional;
} hooks[] = {
	{ "irq_handler_exit", "pevd_w_exit", false },
	{ "irq_handler_entry", "pevd_w_irq", false },
	{ "softirq_exit", "pevd_w_exit", false },
	{ "softirq_entry", "pevd_w_softirq", false },
	{ "hrtimer_expire_exit", "pevd_w_exit", false },
	{ "hrtimer_expire_entry", "pevd_w_timer", false },
	{ "timer_expire_exit", "pevd_w_exit", false },
	{ "timer_expire_entry", "pevd_w_timer", false },
	/* Those of x86's interrupts that have no handler, and can wake a task. */
	{ "irq_work_exit", "pevd_w_exit", true },
	{ "irq_work_entry", "pevd_w_ipi", true },
	{ "call_function_single_exit", "pevd_w_exit", true },
	{ "call_function_single_entry", "pevd_w_ipi", true },
	{ "block:block_rq_complete", "pevd_w_block", true },
	/* Since Linux 6.3. */
	{ "sk_data_ready", "pevd_w_post", true },
	{ "sock_recv_length", "pevd_w_take", true },
	{ "workqueue_queue_work", "pevd_w_queue", false },
	{ "workqueue_execute_end", "pevd_w_work_end", false },
	{ "workqueue_execute_start", "pevd_w_work", false },
	{ "initcall_finish", "pevd_w_init_end", false },
	{ "initcall_start", "pevd_w_init", false },
	{ "signal_generate", "pevd_w_signal", false },
	{ "sched:sched_process_exec", "pevd_w_exec", false },
	{ "sched_wakeup_new", "pevd_w_fork", false },
	{ "sched_waking", "pevd_w_waking", false },
	{ "sched_switch", "pevd_w_switch", false },
};

/* The field is given as the end of its declaration, as in " dev;". 0 if there is none. */
static uint32_t field_offset(const char *tracepoint, const char *field)
{
	CLEANUP(buffer_clear) Buffer format = {};
	const char *found = NULL;

	if (tracefs_read(tracepoint, "format", &format) == 0)
		found = strstr((const char *)format.data, field);

	found = found ? startswith(found + strlen(field), "\toffset:") : NULL;
	return found ? strtoul(found, NULL, 10) : 0;
}

/* One event on any CPU runs the program on all. */
static int link_formatted(const char *tracepoint, int program)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(attr) };
	CLEANUP(buffer_clear) Buffer id = {};
	CLEANUP(closep) int event = -1;
	int r = tracefs_read(tracepoint, "id", &id);

	if (r < 0)
		return r;

	attr.config = strtoull((const char *)id.data, NULL, 10);
	attr.disabled = true;
	event = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1,
			     PERF_FLAG_FD_CLOEXEC);
	return event < 0 ? negative_errno() : bpf_link_create(program, event, BPF_PERF_EVENT, NULL);
}

static int pin_hook(struct bpf_object *object, const struct Hook *hook)
{
	int program = bpf_program__fd(bpf_object__find_program_by_name(object, hook->program));
	CLEANUP(closep)
	int link = strchr(hook->tracepoint, ':') ?
			   link_formatted(hook->tracepoint, program) :
			   bpf_raw_tracepoint_open(hook->tracepoint, program);
	char path[PATH_MAX];

	if (link < 0)
		return link == -ENOENT && hook->is_optional ? 0 : link;

	snprintf(path, sizeof(path), NEW_PINS "/" LINK_PREFIX "%s", hook->tracepoint);
	return bpf_obj_pin(link, path);
}

/* The programs are silent until all are attached, so the log begins at one moment. */
static int pin_all(struct bpf_object *object, uint64_t end)
{
	int control_fd = bpf_object__find_map_fd_by_name(object, "control");
	WaitControl control = {
		.path_field = field_offset("sched:sched_process_exec", " filename;"),
		.device_field = field_offset("block:block_rq_complete", " dev;"),
	};
	int r = mkdir(NEW_PINS, 0700) < 0 ? negative_errno() :
					    bpf_object__pin_maps(object, NEW_PINS);

	for (size_t i = 0; i < ELEMENTSOF(hooks) && r == 0; i++)
		r = pin_hook(object, &hooks[i]);

	control.start = clock_now(CLOCK_MONOTONIC);
	control.end = end;
	r = r ?: bpf_map_update_elem(control_fd, &(uint32_t){ 0 }, &control, 0);
	return r == 0 && rename(NEW_PINS, WAIT_PINS) < 0 ? negative_errno() : r;
}

int wait_programs_start(uint64_t end, const char **step)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	int r;

	r = bpf_load_with_ring(object_file, sizeof(object_file), NULL, &object, step);
	if (r < 0)
		return r;

	*step = "attach the BPF programs";
	bpf_remove_pins(NEW_PINS);
	r = pin_all(object, end);
	if (r < 0)
		bpf_remove_pins(NEW_PINS);
	return r;
}

bool wait_programs_are_pinned(void)
{
	return access(WAIT_PINS, F_OK) == 0;
}

void wait_programs_detach(void)
{
	bpf_unlink_pins(WAIT_PINS, LINK_PREFIX);
}

void wait_programs_unpin(void)
{
	bpf_remove_pins(WAIT_PINS);
	bpf_remove_pins(NEW_PINS);
}
