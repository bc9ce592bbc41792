/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/drain.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/log.h"
#include "daemon/helpers.h"
#include "daemon/resident.h"
#include "daemon/timer.h"

#define QUIET_BYTES 1024
#define BUSY_INTERVAL (500 * USEC_PER_MSEC)
/* Ordinary perf's rings cannot be told to wake us later, so they are not heard, and drained sooner. */
#define OWN_BUSY_INTERVAL (250 * USEC_PER_MSEC)
/* What a kill -9 can add to a gap. */
#define SYNC_INTERVAL (2 * NSEC_PER_SEC)

struct Drain {
	Core *core;
	Announcer *announcer;
	Finder *finder;
	Keeper *keeper;
	Unwinding *unwinding;
	Helpers helpers;
	void (*listener)(void *userdata);
	void *userdata;

	sd_event_source *ring_sources[N_RING_KINDS], *own_sources[N_RING_KINDS];
	sd_event_source *sampler_sources[N_SAMPLER_RINGS], *resume_source, *timer;
	sd_event_source *kernel_copies_source, *sampler_copies_source;
	bool busy, has_settled;
	uint64_t next_sync;
};

/* The ledger says that a time was watched, so it is saved only once its records are committed. */
static ssize_t collect(Drain *d, bool sync)
{
	ssize_t bytes = sync ? sources_sync(d->core->sources) : 0;

	if (bytes == 0)
		bytes = collector_drain(d->core->collector);
	if (bytes >= 0 && sync) {
		own_save(d->core->sources->own);
		d->next_sync = d->core->sources->status.time + SYNC_INTERVAL;
	}

	return bytes;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *userdata);

/* The sampler is there only once an event needs it. Its rings are readable from their first record on. */
static int watch_sampler(Drain *d)
{
	const Sampler *sampler = d->core->sources->own->pinned.sampler;
	int r = 0;

	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS && sampler && r >= 0; ring++)
		if (!d->sampler_sources[ring])
			r = sd_event_add_io(d->core->loop, &d->sampler_sources[ring],
					    sampler->rings[ring].fd, EPOLLIN | EPOLLET, on_ring, d);
	if (sampler && !d->sampler_copies_source && r >= 0)
		r = drain_watch_ring(d, sampler->copies.fd, &d->sampler_copies_source);

	return MIN(r, 0);
}

/* Much of what the boot has needed is never needed again. */
static void settle(Drain *d)
{
	if (d->has_settled || d->core->sources->status.phase != PHASE_RUNTIME)
		return;

	d->has_settled = true;
	unwinding_settle(d->unwinding);
	collector_shed(d->core->collector);
	resident_shed();
}

static ssize_t drain(Drain *d, bool sync)
{
	ssize_t bytes = -ESHUTDOWN;

	/* Loading a module is a rare event, which brings us here at once. */
	if (!d->core->failed && sources_have_news(d->core->sources, &d->core->settings))
		(void)core_configure(d->core);
	if (!d->core->failed)
		bytes = watch_sampler(d) ?:
				collect(d, sync || d->core->sources->status.time >= d->next_sync);
	if (bytes < 0)
		return core_fail(d->core, (int)bytes);

	/* A ring that cannot be mapped stays readable, so until it can there is only the timer. */
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		if (d->ring_sources[kind])
			(void)sd_event_source_set_enabled(
				d->ring_sources[kind],
				d->core->collector->map_error ? SD_EVENT_OFF : SD_EVENT_ON);

	helpers_note(&d->helpers, d->core);
	finder_run(d->finder);
	keeper_run(d->keeper);
	announcer_run(d->announcer);
	settle(d);
	if (d->listener && !d->core->failed)
		d->listener(d->userdata);
	return d->core->failed ? -ESHUTDOWN : bytes;
}

/* Whether another drain is due soon even if nothing is written. */
static bool has_work(const Drain *d)
{
	return collector_has_work(d->core->collector) || d->core->collector->map_error ||
	       own_has_work(d->core->sources->own) || d->core->sources->awaits_init ||
	       keeper_has_work(d->keeper);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata);

static int set_busy(Drain *d, bool busy)
{
	uint32_t quarter = d->core->sources->status.ring_size[RING_SAMPLES] / 4;
	int r = 0;

	if (quarter > 0 && busy != d->busy)
		r = rings_set_watermark(d->core->collector->rings, RING_SAMPLES,
					busy ? quarter : MIN(quarter, QUIET_BYTES));
	if (r >= 0)
		r = sd_event_source_set_enabled(d->own_sources[RING_SAMPLES],
						busy ? SD_EVENT_OFF : SD_EVENT_ON);
	if (r >= 0 && d->sampler_sources[SAMPLER_SAMPLES])
		r = sd_event_source_set_enabled(d->sampler_sources[SAMPLER_SAMPLES],
						busy ? SD_EVENT_OFF : SD_EVENT_ON);
	if (r >= 0 && busy)
		r = timer_set(d->core->loop, &d->timer,
			      ledger_size(&d->core->sources->own->ledger) > 0 ? OWN_BUSY_INTERVAL :
										BUSY_INTERVAL,
			      on_timer, d);

	d->busy = busy;
	return r < 0 ? core_fail(d->core, r) : 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Drain *d = userdata;
	ssize_t bytes = drain(d, false);

	if (bytes < 0)
		return 0;

	return set_busy(d, bytes >= QUIET_BYTES || has_work(d));
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	Drain *d = userdata;

	if (drain(d, false) < 0 || d->busy)
		return 0;

	return set_busy(d, true);
}

static int on_resume(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	uint64_t expirations;

	if (read(fd, &expirations, sizeof(expirations)) < 0 && errno == ECANCELED)
		(void)drain_now(userdata);
	return 0;
}

/* A resume steps the wall clock, and so cancels a timer that otherwise never ends. */
static int watch_resumes(Drain *d)
{
	const struct itimerspec never = { .it_value.tv_sec = LONG_MAX };
	CLEANUP(closep) int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	int r;

	if (fd < 0 ||
	    timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) < 0)
		return negative_errno();

	r = sd_event_add_io(d->core->loop, &d->resume_source, fd, EPOLLIN, on_resume, d);
	if (r < 0)
		return r;

	fd = -1;
	return sd_event_source_set_io_fd_own(d->resume_source, true);
}

void drain_set_listener(Drain *d, void (*listener)(void *userdata), void *userdata)
{
	d->listener = listener;
	d->userdata = userdata;
}

int drain_start(Drain *d)
{
	const CopyRing *copies;
	int r;

	if (!d->core->collector)
		return 0;

	r = watch_resumes(d);
	if (r < 0)
		log_warning_errno(r, "Cannot watch for the end of a suspend");

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		int fd = d->core->collector->rings->fds[kind];

		r = fd < 0 ? 0 :
			     sd_event_add_io(d->core->loop, &d->ring_sources[kind], fd, EPOLLIN,
					     on_ring, d);
		if (r >= 0)
			r = sd_event_add_io(d->core->loop, &d->own_sources[kind],
					    d->core->sources->own->options.poll_fds[kind], EPOLLIN,
					    on_ring, d);
		if (r < 0)
			return r;
	}

	copies = unwinding_ring(d->unwinding, COPIES_KERNEL);
	r = copies->id ? drain_watch_ring(d, copies->fd, &d->kernel_copies_source) : 0;
	return r < 0 ? r : drain_now(d) ?: set_busy(d, true);
}

int drain_watch_ring(Drain *d, int fd, sd_event_source **out)
{
	/* Edge-triggered, for it is readable from the first record on, and our own sleep is one. */
	return sd_event_add_io(d->core->loop, out, fd, EPOLLIN | EPOLLET, on_ring, d);
}

void drain_last(Drain *d)
{
	own_leave(d->core->sources->own);

	/* The other rings keep their records for the next process. pevd's own perf rings do not. */
	if (ledger_size(&d->core->sources->own->ledger) == 0 || collect(d, true) >= 0)
		(void)checkpoint_compact(&d->core->collector->checkpoint,
					 d->core->collector->state);
}

int drain_now(Drain *d)
{
	ssize_t bytes = d->core->collector ? drain(d, true) : 0;

	if (bytes < 0)
		return (int)bytes;

	return d->core->collector && !d->busy && has_work(d) ? set_busy(d, true) : 0;
}

int drain_new(Core *core, Announcer *announcer, Finder *finder, Keeper *keeper,
	      Unwinding *unwinding, Drain **out)
{
	Drain *d = malloc(sizeof(*d));

	if (!d)
		return -ENOMEM;

	*d = (Drain){
		.core = core,
		.announcer = announcer,
		.finder = finder,
		.keeper = keeper,
		.unwinding = unwinding,
	};
	*out = d;
	return 0;
}

Drain *drain_free(Drain *d)
{
	if (!d)
		return NULL;

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		sd_event_source_disable_unref(d->ring_sources[kind]);
		sd_event_source_disable_unref(d->own_sources[kind]);
	}
	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS; ring++)
		sd_event_source_disable_unref(d->sampler_sources[ring]);
	sd_event_source_disable_unref(d->kernel_copies_source);
	sd_event_source_disable_unref(d->sampler_copies_source);
	sd_event_source_disable_unref(d->timer);
	sd_event_source_disable_unref(d->resume_source);
	free(d);
	return NULL;
}
