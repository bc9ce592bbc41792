/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/drain.h"

#include <limits.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/log.h"
#include "daemon/announce.h"
#include "daemon/finder.h"
#include "daemon/keeper.h"

#define QUIET_BYTES 1024
#define BUSY_INTERVAL (500 * USEC_PER_MSEC)
/* Ordinary perf's rings cannot be told to wake us later, so they are not heard, and drained sooner. */
#define OWN_BUSY_INTERVAL (250 * USEC_PER_MSEC)
/* What a kill -9 can add to a gap. */
#define SYNC_INTERVAL (2 * NSEC_PER_SEC)

/* The ledger says that a time was watched, so it is saved only once its records are committed. */
static ssize_t collect(Manager *m, bool sync)
{
	ssize_t bytes = sync ? sources_sync(m->sources) : 0;

	if (bytes == 0)
		bytes = collector_drain(m->collector);
	if (bytes >= 0 && sync) {
		own_save(m->sources->own);
		m->next_sync = m->sources->status.time + SYNC_INTERVAL;
	}

	return bytes;
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *userdata);

/* The sampler is there only once an event needs it. Its rings are readable from their first record on. */
static int watch_sampler(Manager *m)
{
	const Sampler *sampler = m->sources->own->pinned.sampler;
	int r = 0;

	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS && sampler && r >= 0; ring++)
		if (!m->sampler_sources[ring])
			r = sd_event_add_io(m->loop, &m->sampler_sources[ring],
					    sampler->rings[ring].fd, EPOLLIN | EPOLLET, on_ring, m);

	return MIN(r, 0);
}

static ssize_t drain(Manager *m, bool sync)
{
	ssize_t bytes = -ESHUTDOWN;

	/* Loading a module is a rare event, which brings us here at once. */
	if (!m->failed && sources_have_news(m->sources, &m->settings))
		(void)manager_configure(m);
	if (!m->failed)
		bytes = watch_sampler(m) ?:
				collect(m, sync || m->sources->status.time >= m->next_sync);
	if (bytes < 0)
		return manager_fail(m, (int)bytes);

	/* A ring that cannot be mapped stays readable, so until it can there is only the timer. */
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		if (m->ring_sources[kind])
			(void)sd_event_source_set_enabled(m->ring_sources[kind],
							  m->collector->map_error ? SD_EVENT_OFF :
										    SD_EVENT_ON);

	finder_run(m);
	keeper_run(m);
	announce(m, true);
	return m->failed ? -ESHUTDOWN : bytes;
}

/* Whether another drain is due soon even if nothing is written. */
static bool has_work(const Manager *m)
{
	return collector_has_work(m->collector) || m->collector->map_error ||
	       own_has_work(m->sources->own) || m->sources->awaits_init ||
	       (m->keeper && m->collector->state->has_new_files);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata);

static int set_busy(Manager *m, bool busy)
{
	uint32_t quarter = m->sources->status.ring_size[RING_SAMPLES] / 4;
	int r = 0;

	if (quarter > 0 && busy != m->busy)
		r = rings_set_watermark(m->collector->rings, RING_SAMPLES,
					busy ? quarter : MIN(quarter, QUIET_BYTES));
	if (r >= 0)
		r = sd_event_source_set_enabled(m->own_sources[RING_SAMPLES],
						busy ? SD_EVENT_OFF : SD_EVENT_ON);
	if (r >= 0 && m->sampler_sources[SAMPLER_SAMPLES])
		r = sd_event_source_set_enabled(m->sampler_sources[SAMPLER_SAMPLES],
						busy ? SD_EVENT_OFF : SD_EVENT_ON);
	if (r >= 0 && busy)
		r = manager_set_timer(m, &m->drain_timer,
				      ledger_size(&m->sources->own->ledger) > 0 ?
					      OWN_BUSY_INTERVAL :
					      BUSY_INTERVAL,
				      on_timer);

	m->busy = busy;
	return r < 0 ? manager_fail(m, r) : 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Manager *m = userdata;
	ssize_t bytes = drain(m, false);

	if (bytes < 0)
		return 0;

	return set_busy(m, bytes >= QUIET_BYTES || has_work(m));
}

static int on_ring(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	Manager *m = userdata;

	if (drain(m, false) < 0 || m->busy)
		return 0;

	return set_busy(m, true);
}

static int on_resume(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	uint64_t expirations;

	if (read(fd, &expirations, sizeof(expirations)) < 0 && errno == ECANCELED)
		(void)drain_now(userdata);
	return 0;
}

/* A resume steps the wall clock, and so cancels a timer that otherwise never ends. */
static int watch_resumes(Manager *m)
{
	const struct itimerspec never = { .it_value.tv_sec = LONG_MAX };
	CLEANUP(closep) int fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	int r;

	if (fd < 0 ||
	    timerfd_settime(fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) < 0)
		return negative_errno();

	r = sd_event_add_io(m->loop, &m->resume_source, fd, EPOLLIN, on_resume, m);
	if (r < 0)
		return r;

	fd = -1;
	return sd_event_source_set_io_fd_own(m->resume_source, true);
}

int drain_start(Manager *m)
{
	int r = watch_resumes(m);

	if (r < 0)
		log_warning_errno(r, "Cannot watch for the end of a suspend");

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		int fd = m->collector->rings->fds[kind];

		r = fd < 0 ? 0 :
			     sd_event_add_io(m->loop, &m->ring_sources[kind], fd, EPOLLIN, on_ring,
					     m);
		if (r >= 0)
			r = sd_event_add_io(m->loop, &m->own_sources[kind],
					    m->sources->own->options.poll_fds[kind], EPOLLIN,
					    on_ring, m);
		if (r < 0)
			return r;
	}

	return drain_now(m) ?: set_busy(m, true);
}

int drain_watch_off_cpu(Manager *m)
{
	/* Edge-triggered, for it is readable from the first record on, and our own sleep is one. */
	return sd_event_add_io(m->loop, &m->off_cpu_source, off_cpu_ring(m->collector->off_cpu)->fd,
			       EPOLLIN | EPOLLET, on_ring, m);
}

void drain_stop(Manager *m)
{
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		sd_event_source_disable_unref(m->ring_sources[kind]);
		sd_event_source_disable_unref(m->own_sources[kind]);
	}
	for (SamplerRing ring = 0; ring < N_SAMPLER_RINGS; ring++)
		sd_event_source_disable_unref(m->sampler_sources[ring]);
	sd_event_source_disable_unref(m->drain_timer);
	sd_event_source_disable_unref(m->resume_source);
}

void drain_last(Manager *m)
{
	own_leave(m->sources->own);

	/* The other rings keep their records for the next process. pevd's own perf rings do not. */
	if (ledger_size(&m->sources->own->ledger) == 0 || collect(m, true) >= 0)
		(void)checkpoint_compact(&m->collector->checkpoint, m->collector->state);
}

int drain_now(Manager *m)
{
	ssize_t bytes = m->collector ? drain(m, true) : 0;

	if (bytes < 0)
		return (int)bytes;

	return m->collector && !m->busy && has_work(m) ? set_busy(m, true) : 0;
}
