/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/minutes.h"

#include <fcntl.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "daemon/milestones.h"
#include "daemon/spool.h"
#include "model/history-files.h"
#include "system/boot-watch.h"
#include "system/bus-names.h"
#include "system/systemd.h"

#define STORE_UNIT "pevd-history.service"

#define FIRST_DELAY NSEC_PER_MINUTE /* after the boot */
#define BUSY_INTERVAL (5 * NSEC_PER_MINUTE)
#define IDLE_INTERVAL (120 * NSEC_PER_MINUTE)
/* Something has happened: at 19 Hz, ten seconds of CPU in one minute, or 160 in all. */
#define BUSY_MINUTE_SAMPLES 200
#define BUSY_SAMPLES 3000
/* If they cannot be named, they are given up when there are so many. */
#define MAX_MILESTONES 200

/* A minute's samples all go to one slice, so its milestone must not come after many of them. */
#define LATE_NS (2 * NSEC_PER_SEC)
#define LATE_SAMPLES 32

#define CLOCK_STEP ((int64_t)NSEC_PER_SEC)

/* Of a named block. The disk's own budget is less, but there the names are mostly known already. */
#define ANSWER_BUDGET (512 << 10)
#define SPOOL_BUDGET (128 << 10)
#define WAITING_BUDGET (28 << 10)

/* What the collector has had so far. */
typedef struct Activity {
	uint64_t samples, hits;
} Activity;

struct Minutes {
	Core *core;
	Announcer *announcer;
	Drain *drain;
	OffCpuSwitch *off_cpu;
	Jobs *jobs;

	bool is_on, can_name;
	Milestones milestones; /* it has none until there is a file */
	sd_event_source *update, *timer;
	sd_bus *systemd; /* while a call is under way */

	/* As of the last update. */
	uint32_t minute, phase;
	int64_t offset;
	uint64_t suspended;
	bool is_late; /* so this minute has no milestone */

	uint64_t samples_before; /* at the last drain of an earlier minute than the next update's */
	Activity marked, named; /* at the last minute's milestone, and at the last that was named */
	bool is_eventful;

	uint64_t tried_at; /* when they were last named, or failed to be */
	uint64_t naming_until; /* of the job under way; 0 without one */
	char error[256];
};

static Activity activity(const Minutes *m)
{
	const State *state = m->core->collector->state;
	Activity a = { .samples = state->off_cpu.samples };

	for (uint32_t i = 0; i < state->n_tallies; i++) {
		a.samples += state->tallies[i].fields[TALLY_SAMPLES];
		a.hits += state->tallies[i].log.end;
	}

	return a;
}

/* Logs it only if all was well until now. */
static void fail(Minutes *m, const char *what, const char *why)
{
	bool is_new = !m->error[0];

	snprintf(m->error, sizeof(m->error), "%s: %s", what, why);
	if (is_new)
		log_warning("The history is not being stored: %s.", m->error);
}

/* The one that is known, unless the wall clock has been stepped. */
static int64_t clock_offset(int64_t known_offset)
{
	uint64_t before = clock_now(CLOCK_BOOTTIME), wall = clock_now(CLOCK_REALTIME);
	uint64_t after = clock_now(CLOCK_BOOTTIME);
	int64_t offset = (int64_t)(wall - after), doubt = (int64_t)(after - before);

	return llabs(offset - known_offset) > CLOCK_STEP + doubt ? offset : known_offset;
}

static uint64_t due_time(const Minutes *m)
{
	const Sources *sources = m->core->sources;
	uint64_t last = MAX(m->tried_at, m->milestones.named_at);

	/* A write is a job, and the soft reboot would wait for it. */
	if (m->core->is_in_soft_reboot)
		return MAX(last, m->core->running.start) + BUSY_INTERVAL;
	if (last > 0)
		return last + (m->is_eventful || m->error[0] ? BUSY_INTERVAL : IDLE_INTERVAL);

	return sources->status.phase == PHASE_RUNTIME ?
		       sources->clocks.phase_end[PHASE_USERSPACE].boottime + FIRST_DELAY :
		       m->milestones.first.time + BUSY_INTERVAL;
}

static void schedule(Minutes *m)
{
	const Milestone *first = &m->milestones.first;
	bool is_on = m->is_on && m->milestones.n > 0;

	m->core->collector->state->unstored_minute = is_on ? profile_minute(first->time) : 0;
	(void)sd_event_source_set_time(m->timer, due_time(m) / 1000);
	(void)sd_event_source_set_enabled(m->timer, is_on && m->can_name && !m->naming_until ?
							    SD_EVENT_ONESHOT :
							    SD_EVENT_OFF);
}

static int on_store_started(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	Minutes *m = userdata;

	/* The machine is on its way down, and the unit's stop stores what is left. */
	if (error && !sd_bus_error_has_name(error, SYSTEMD ".TransactionIsDestructive"))
		fail(m, "cannot start " STORE_UNIT, error->message ?: error->name);
	else
		m->error[0] = '\0';

	m->systemd = sd_bus_close_unref(m->systemd);
	schedule(m);
	return 0;
}

/* The unit stores the spool when it is started or reloaded, and the last minutes too when it is stopped. */
static void start_store(Minutes *m, const char *method)
{
	int r;

	m->systemd = sd_bus_close_unref(m->systemd);
	r = systemd_connect(&m->systemd);
	if (r >= 0)
		r = sd_bus_attach_event(m->systemd, m->core->loop, SD_EVENT_PRIORITY_NORMAL);
	if (r >= 0)
		r = sd_bus_set_close_on_exit(m->systemd, false);
	if (r >= 0)
		r = sd_bus_call_method_async(m->systemd, NULL, SYSTEMD, SYSTEMD_PATH,
					     SYSTEMD_MANAGER, method, on_store_started, m, "ss",
					     STORE_UNIT, "fail");
	if (r < 0)
		fail(m, "cannot reach systemd", strerror(-r));
}

/* With UINT64_MAX, not at all. */
static void update_at(Minutes *m, uint64_t boottime)
{
	(void)sd_event_source_set_time(m->update, boottime / 1000 + 1);
	(void)sd_event_source_set_enabled(m->update,
					  boottime == UINT64_MAX ? SD_EVENT_OFF : SD_EVENT_ONESHOT);
}

static int add_minute(Minutes *m)
{
	uint64_t now = m->core->sources->status.boottime, samples = activity(m).samples;
	uint64_t suspended = clock_time_suspended(),
		 slept = suspended - MIN(m->suspended, suspended);
	bool is_late = now % NSEC_PER_MINUTE > LATE_NS &&
		       samples - m->samples_before > LATE_SAMPLES;
	int r;

	m->suspended = suspended;
	m->is_late = is_late && slept < NSEC_PER_MINUTE;
	if (m->is_late)
		return 0;

	r = milestones_add_minute(&m->milestones, slept < NSEC_PER_MINUTE ? 0 : slept);
	m->marked = activity(m);
	return r;
}

static int add_milestones(Minutes *m, bool is_new_minute)
{
	int r = m->milestones.n > 0 ? 0 : milestones_begin(&m->milestones, m->core, m->offset);

	r = r ?: milestones_add_phases(&m->milestones);
	if (r == 0 && is_new_minute)
		r = add_minute(m);

	m->offset = clock_offset(m->milestones.offset);
	if (r == 0 && m->offset != m->milestones.offset)
		r = milestones_add_clock(&m->milestones, m->offset);

	if (r == 0 && m->milestones.n > MAX_MILESTONES && !m->naming_until &&
	    (m->error[0] || !m->can_name))
		r = milestones_drop(&m->milestones, m->milestones.last.time);
	return r;
}

static int update(Minutes *m)
{
	const PmuStatus *status = &m->core->sources->status;
	int r = drain_now(m->drain);
	uint32_t minute = m->minute;

	if (r < 0)
		return r;

	m->minute = profile_minute(status->boottime);
	m->phase = status->phase;
	r = add_milestones(m, m->minute != minute && m->minute > 1);
	m->samples_before = activity(m).samples;

	/* After a minute that came too late, the next is awaited, or bursts could make each one late. */
	update_at(m, m->is_late ? m->minute * NSEC_PER_MINUTE : UINT64_MAX);
	if (r < 0)
		fail(m, "cannot note the counts in " PEVD_RUNTIME_DIR, strerror(-r));
	if (r == -ENOENT)
		m->milestones.n = 0;

	schedule(m);
	return r;
}

static int on_update(sd_event_source *source, uint64_t usec, void *userdata)
{
	(void)update(userdata);
	return 0;
}

static void on_drain(void *userdata)
{
	Minutes *m = userdata;
	const PmuStatus *status = &m->core->sources->status;
	bool is_same_minute = profile_minute(status->boottime) == m->minute;
	Activity now;

	if (!m->is_on)
		return;

	now = activity(m);
	if (is_same_minute)
		m->samples_before = now.samples;
	if (!is_same_minute || status->phase != m->phase || clock_offset(m->offset) != m->offset)
		update_at(m, 0);

	if (!m->is_eventful &&
	    (now.hits != m->named.hits || now.samples - m->named.samples >= BUSY_SAMPLES ||
	     now.samples - m->marked.samples >= BUSY_MINUTE_SAMPLES ||
	     m->milestones.n > MAX_MILESTONES)) {
		m->is_eventful = true;
		schedule(m);
	}
}

static void put_naming(const void *userdata, Buffer *out)
{
	const Minutes *m = userdata;

	milestones_put_request(&m->milestones, m->announcer,
			       spool_size().n > 0 ? WAITING_BUDGET : SPOOL_BUDGET, false, out);
}

/* If pevd dies between the two steps, the minutes are named again, and stored only once. */
static int on_named(const JobRequest *request, int fd)
{
	Minutes *m = (Minutes *)request->userdata;
	uint64_t until = m->naming_until;
	int r = fd;

	m->naming_until = 0;
	m->tried_at = clock_now(CLOCK_BOOTTIME);
	if (!m->is_on)
		return 0;

	if (r >= 0)
		r = spool_add(m->core, until, fd) ?: milestones_drop(&m->milestones, until);
	/* Whoever stops pevd also ends its worker, and the next pevd names those minutes. */
	if (r >= 0)
		start_store(m, "ReloadOrRestartUnit");
	else if (r != -ECANCELED)
		fail(m, "cannot name the last minutes", strerror(-r));
	if (r == -ESTALE || r == -ENOENT)
		m->milestones.n = 0;

	schedule(m);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Minutes *m = userdata;
	const JobRequest request = {
		.query = query_of_event(0),
		.command = "history",
		.put_more = put_naming,
		.userdata = m,
		.reply = on_named,
	};
	int r = off_cpu_switch_catch_up(m->off_cpu) ?: update(m);

	m->tried_at = clock_now(CLOCK_BOOTTIME);
	if (r == 0 && m->milestones.last.time > m->milestones.first.time) {
		m->named = m->marked;
		m->is_eventful = false;
		m->naming_until = m->milestones.last.time;
		r = jobs_submit(m->jobs, &request, NULL);
		if (r < 0)
			on_named(&request, r);
	}

	schedule(m);
	return 0;
}

static void put_answer(const void *userdata, Buffer *out)
{
	const Minutes *m = userdata;

	milestones_put_request(&m->milestones, m->announcer, ANSWER_BUDGET, true, out);
}

int minutes_reply_last(Minutes *m, sd_bus_message *call, sd_bus_error *error)
{
	const JobRequest request = {
		.call = call,
		.query = query_of_event(0),
		.command = "history",
		.put_more = put_answer,
		.userdata = m,
		.reply = jobs_reply_fd,
	};

	if (!m->is_on)
		return sd_bus_error_set(error, PEVD_ERROR_UNAVAILABLE, "No history is kept.");

	return off_cpu_switch_catch_up(m->off_cpu) ?:
		       update(m)		   ?:
						     jobs_submit(m->jobs, &request, error);
}

void minutes_put_error(const Minutes *m, Buffer *out)
{
	SpoolSize spool = m->is_on ? spool_size() : (SpoolSize){};

	if (m->error[0])
		buffer_printf(out, "%s", m->error);
	else if (spool.n > 0 &&
		 file_read_at_most(AT_FDCWD, HISTORY_ERROR_FILE, PATH_MAX, out) < 0 && spool.n > 1)
		buffer_printf(out, STORE_UNIT " has not taken it");
}

void minutes_configure(Minutes *m)
{
	bool was_on = m->is_on;

	if (!m->core->collector)
		return;

	m->is_on = m->core->settings.keeps_minutes;
	if (!m->is_on) {
		milestones_remove(m->core);
		spool_remove();
		m->milestones = (Milestones){};
		m->error[0] = '\0';
		update_at(m, UINT64_MAX);
	} else if (!was_on) {
		/* So that the first drain's fold knows what it must keep. */
		milestones_resume(&m->milestones, m->core);
		m->offset = clock_offset(m->milestones.offset);
		m->suspended = clock_time_suspended();
		m->minute = 0;
		m->is_eventful = true;
		update_at(m, 0);

		/* During the boot, the recorder does that. */
		if (m->can_name && !core_is_booting(m->core))
			start_store(m, "StartUnit");
	}

	schedule(m);
}

int minutes_new(Core *core, Announcer *announcer, Drain *drain, OffCpuSwitch *off_cpu, Jobs *jobs,
		Minutes **out)
{
	Minutes *m = *out = malloc(sizeof(*m));
	int r;

	if (!m)
		return -ENOMEM;

	*m = (Minutes){
		.core = core,
		.announcer = announcer,
		.drain = drain,
		.off_cpu = off_cpu,
		.jobs = jobs,
		.can_name = !in_initrd() && sd_booted() > 0,
	};
	drain_set_listener(drain, on_drain, m);

	r = sd_event_add_time(core->loop, &m->update, CLOCK_BOOTTIME, UINT64_MAX, USEC_PER_MSEC,
			      on_update, m);
	if (r >= 0)
		r = sd_event_add_time(core->loop, &m->timer, CLOCK_BOOTTIME, UINT64_MAX,
				      USEC_PER_SEC, on_timer, m);
	return MIN(r, 0);
}

Minutes *minutes_free(Minutes *m)
{
	if (!m)
		return NULL;

	sd_bus_close_unref(m->systemd);
	sd_event_source_disable_unref(m->update);
	sd_event_source_disable_unref(m->timer);
	free(m);
	return NULL;
}
