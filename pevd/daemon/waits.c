/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/waits.h"

#include <sys/epoll.h>

#include "base/clock.h"
#include "base/log.h"
#include "daemon/timer.h"
#include "kernel/wait-log.h"
#include "model/boot-request.h"

struct Waits {
	Core *core;
	WaitLog *log;
	sd_event_source *source, *timer;
	bool has_tried;
	char error[160];
};

static void fail(Waits *w, int error, const char *step)
{
	if (error == -EPERM && w->core->sources->pmu && w->core->sources->pmu->locked_down)
		snprintf(w->error, sizeof(w->error), PMU_LOCKDOWN_REASON);
	else
		snprintf(w->error, sizeof(w->error), "cannot %s: %s", step, strerror(-error));
	log_warning("The boot's waits are not recorded: %s.", w->error);
}

void waits_release(Waits *w)
{
	w->timer = sd_event_source_disable_unref(w->timer);
	w->source = sd_event_source_disable_unref(w->source);
	w->log = w->log ? wait_log_discard(w->log) : NULL;
	w->has_tried = true;
	(void)unlinkat(w->core->dir_fd, HELPERS_FILE, 0);
}

/* If it fails, the ring fills up, and the loss is counted. */
void waits_save(Waits *w)
{
	if (w->source)
		(void)wait_log_save(w->log);
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	waits_save(userdata);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	waits_update(userdata);
	return 0;
}

/* The patched kernel has a log only of its own boot. */
static void open_log(Waits *w, bool may_start)
{
	const char *step;
	int r = wait_log_open(w->core->running.number > 0 ? NULL : w->core->sources->pmu,
			      w->core->dir_fd, may_start, &w->log, &step);

	w->has_tried = may_start;
	if (r == 0 && wait_log_fd(w->log) >= 0) {
		step = "watch the BPF ring";
		r = sd_event_add_io(w->core->loop, &w->source, wait_log_fd(w->log),
				    EPOLLIN | EPOLLET, on_ring, w);
	}
	if (r < 0 && r != -ENODEV && w->core->settings.waits) {
		waits_release(w);
		fail(w, r, step);
	}

	/* A ring that is full has nobody to signal. */
	waits_save(w);
}

void waits_drop_earlier(Waits *w)
{
	const RunningBoot *running = &w->core->running;
	CLEANUP(wait_log_closep) WaitLog *log = NULL;
	WaitStatus status;
	const char *step;

	if (wait_log_open(NULL, w->core->dir_fd, false, &log, &step) == 0 &&
	    (wait_log_status(log, &status) < 0 ||
	     status.time + running->suspended < running->start))
		log = wait_log_discard(log);
}

/* Returns how long the log is still to run or be kept, or 0. */
static uint64_t time_left(Waits *w, bool is_wanted, uint64_t now)
{
	WaitStatus status;

	if (!w->core->settings.waits || (!is_wanted && wait_log_stop(w->log) < 0))
		return 0;
	if (is_wanted)
		return core_boot_overdue(w->core) - now;
	if (wait_log_status(w->log, &status) < 0)
		return 0;

	status.time += BOOT_KEEP_NS - status.offset;
	return status.time - MIN(status.time, now);
}

void waits_update(Waits *w)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC), left;
	bool is_wanted;

	if (!w->core->collector || w->core->failed)
		return;

	is_wanted = w->core->settings.waits && core_is_booting(w->core) &&
		    now < core_boot_overdue(w->core);
	if (!w->log && !w->has_tried)
		open_log(w, is_wanted);
	if (!w->log)
		return;

	/* The log outlasts our timer by a little, so that it is we who end it. */
	left = MIN(time_left(w, is_wanted, now), BOOT_KEEP_NS);
	if (left == 0 || wait_log_expire_in(w->log, left / NSEC_PER_SEC + 60) < 0 ||
	    timer_set(w->core->loop, &w->timer, left / 1000 + 1, on_timer, w) < 0)
		waits_release(w);
}

bool waits_are_logged(const Waits *w)
{
	return w->log;
}

const char *waits_fault(const Waits *w)
{
	return w->error[0] ? w->error : NULL;
}

void waits_put_request(Waits *w, Buffer *out)
{
	const State *state = w->core->collector->state;
	WaitStatus status = {};
	uint64_t source = !w->log || wait_log_status(w->log, &status) < 0 ? WAITS_NONE :
			  wait_log_fd(w->log) < 0			  ? WAITS_IN_KERNEL :
									    WAITS_IN_FILE;

	buffer_put_u64(out, source);
	if (source == WAITS_NONE)
		return;

	status.offset -= (int64_t)w->core->running.suspended;
	buffer_put(out, &status, sizeof(status));
	table_encode(&state->cgroups, out);
	space_encode(&state->kernel, out);
}

int waits_new(Core *core, Waits **out)
{
	Waits *w = malloc(sizeof(*w));

	if (!w)
		return -ENOMEM;

	*w = (Waits){ .core = core };
	*out = w;
	return 0;
}

Waits *waits_free(Waits *w)
{
	if (!w)
		return NULL;

	sd_event_source_disable_unref(w->timer);
	sd_event_source_disable_unref(w->source);
	wait_log_close(w->log);
	free(w);
	return NULL;
}
