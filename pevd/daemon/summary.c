/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/summary.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "daemon/digest.h"
#include "daemon/partial.h"
#include "daemon/reading.h"
#include "model/format.h"
#include "system/boot-watch.h"
#include "system/journal.h"
#include "system/shutdown.h"

#define TOP_ROWS 5
#define RETRY_USEC (2 * USEC_PER_SEC)
/* While systemd is too busy to answer, the shutdown is waiting for it and not for pevd. */
#define ASK_USEC (5 * USEC_PER_SEC)
#define LAST_SEND_USEC (300 * USEC_PER_MSEC)

struct Summary {
	const Core *core;
	Drain *drain;
	Reading last;
	sd_event_source *timer, *exit_source;
};

/* An entry in the making: its fields, and what its MESSAGE is made from. */
typedef struct Draft {
	JournalEntry entry;
	Figures *figures;
	uint32_t n;
} Draft;

static void draft_clear(Draft *d)
{
	journal_entry_clear(&d->entry);
	for (uint32_t i = 0; i < d->n; i++) {
		ranking_clear(&d->figures[i].units);
		ranking_clear(&d->figures[i].tasks);
	}
	free(d->figures);
}

static uint64_t rise_of(uint64_t then, uint64_t now)
{
	return now > then ? now - then : 0;
}

static void add_gaps(JournalEntry *entry, Figures *f, const Sources *sources, uint64_t from,
		     uint64_t to)
{
	CLEANUP(buffer_clear) Buffer gaps = {};

	sources_read_gaps(sources, f->event, &gaps);
	for (size_t i = 0; i < gaps.size / sizeof(Gap); i++) {
		const Gap *gap = (const Gap *)gaps.data + i;

		f->unwatched_ns += rise_of(MAX(gap->start, from), MIN(gap->end, to));
	}

	if (f->unwatched_ns > 0)
		journal_entry_add_number(entry, "PEVD_UNWATCHED_", f->event->name, f->unwatched_ns);
}

static void add_counts(JournalEntry *entry, const Figures *f, const EventReading *now)
{
	double rate = (double)f->count / f->seconds;
	const char *name = f->event->name;
	char text[48];

	/* One machine check in a week must not come out as 0. */
	snprintf(text, sizeof(text), "%.*f",
		 rate == 0 || rate >= 1000 ? 0 :
		 rate >= 0.1		   ? 3 :
					     9,
		 rate);

	journal_entry_add_number(entry, "PEVD_COUNT_", name, now->count);
	journal_entry_add_number(entry, "PEVD_DELTA_", name, f->count);
	journal_entry_add(entry, "PEVD_RATE_", name, text);
	if (now->lost > 0) {
		journal_entry_add_number(entry, "PEVD_LOST_", name, now->lost);
		journal_entry_add_number(entry, "PEVD_NEWLY_LOST_", name, f->lost);
	}
}

static int add_top(JournalEntry *entry, const char *prefix, const char *name, const Ranking *top)
{
	CLEANUP(buffer_clear) Buffer lines = {};

	for (uint32_t i = 0; i < MIN(ranking_size(top), TOP_ROWS); i++)
		buffer_printf(&lines, "%s%" PRIu64 " %s", i > 0 ? "\n" : "", ranking_weight(top, i),
			      ranking_name(top, i));

	if (lines.size > 0 && !lines.error)
		journal_entry_add(entry, prefix, name, (const char *)lines.data);
	return lines.error;
}

static int add_event(Draft *d, const Core *core, const Reading *then, const Reading *now)
{
	const EventReading *a = reading_event(then, d->n), *b = reading_event(now, d->n);
	const PmuEvent *event = core_event(core, d->n);
	uint64_t start = MAX(then->time, sources_since(core->sources, event));
	Figures *f = &d->figures[d->n++];
	int r;

	*f = (Figures){ event, rise_of(a->count, b->count), rise_of(a->lost, b->lost),
			.seconds = (double)MAX(rise_of(start, now->time), 1) / NSEC_PER_SEC };
	ranking_init(&f->units);
	ranking_init(&f->tasks);

	add_gaps(&d->entry, f, core->sources, then->time, now->time);
	add_counts(&d->entry, f, b);
	r = partial_note(core->sources, event, PHASE_RANGE_ALL, &d->entry, &f->share);
	r = r ?: reading_rank_rises(a, b, RANK_BY_TASK, &f->tasks);
	if (r == 0 && !then->lacks_units)
		r = reading_rank_rises(a, b, RANK_BY_UNIT, &f->units);

	r = r ?: add_top(&d->entry, "PEVD_TOP_", event->name, &f->tasks);
	return r ?: add_top(&d->entry, "PEVD_UNITS_", event->name, &f->units);
}

static int send_entry(const Summary *s, const Reading *now, bool shutdown, uint64_t wait_usec)
{
	uint64_t span = MAX(rise_of(s->last.time, now->time), 1);
	CLEANUP(draft_clear) Draft d = { .figures = calloc(now->n + 1, sizeof(Figures)) };
	CLEANUP(buffer_clear) Buffer message = {};
	int r = d.figures ? 0 : -ENOMEM;
	char length[AMOUNT_SIZE];

	journal_entry_init(&d.entry, JOURNAL_SUMMARY, LOG_INFO);
	journal_entry_add(&d.entry, "PEVD_REASON", "", shutdown ? "shutdown" : "interval");
	journal_entry_add(&d.entry, "PEVD_MODE", "", mode_name(s->core->mode));
	journal_entry_add_number(&d.entry, "PEVD_TIME_NS", "", now->time);
	journal_entry_add_number(&d.entry, "PEVD_SPAN_NS", "", span);

	while (d.n < now->n && r == 0)
		r = add_event(&d, s->core, &s->last, now);
	if (r < 0)
		return r;

	if (shutdown)
		buffer_printf(&message, "Shutting down after %s. ",
			      format_length(length, now->time));
	buffer_printf(&message, "Summary of the last %s:", format_length(length, span));
	digest_put(d.figures, d.n, &message);

	return journal_entry_send_within(&d.entry, &message, wait_usec);
}

static int summarize(Summary *s, bool shutdown, uint64_t wait_usec)
{
	CLEANUP(reading_clear) Reading now = {};
	int r = drain_now(s->drain)		    ?:
			reading_take(s->core, &now) ?:
						      send_entry(s, &now, shutdown, wait_usec);

	if (r < 0)
		return r;

	reading_clear(&s->last);
	s->last = now;
	now = (Reading){};

	r = reading_save(s->core, &s->last);
	if (r < 0)
		log_warning_errno(
			r, "Cannot note the summary, so a restart will cover its span again");
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Summary *s = userdata;
	int r = summarize(s, false, 0);

	if (r == 0) {
		summary_reschedule(s);
		return 0;
	}

	/* These say that journald is stalled or away, and there is nobody to tell. */
	if (r != -EAGAIN && r != -ECONNREFUSED && r != -ENOENT)
		log_warning_errno(r, "Cannot write a summary yet");

	r = sd_event_source_set_time_relative(source, RETRY_USEC);
	return r < 0 ? r : sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static int on_loop_exit(sd_event_source *source, void *userdata)
{
	Summary *s = userdata;
	int r;

	if (s->core->failed)
		return 0;

	/* TimeoutStopSec= is short, for a daemon that hangs. */
	(void)sd_notifyf(false, "EXTEND_TIMEOUT_USEC=%" PRIu64, ASK_USEC + 2 * USEC_PER_SEC);
	r = shutdown_is_under_way(ASK_USEC);

	/*
	 * The totals go on after a soft reboot. If systemd is too busy to say, an ordinary summary is
	 * true in any case.
	 */
	if (r == SHUTDOWN_FULL || r == -ETIMEDOUT)
		r = summarize(s, r > 0, LAST_SEND_USEC);
	if (r < 0)
		log_warning_errno(r, "Cannot write a last summary");

	return 0;
}

void summary_reschedule(Summary *s)
{
	uint64_t interval = s->core->settings.summary_interval_ns;
	int r;

	r = sd_event_source_set_time(s->timer, (s->last.time + interval) / 1000 + 1);
	if (r >= 0)
		r = sd_event_source_set_enabled(s->timer,
						interval ? SD_EVENT_ONESHOT : SD_EVENT_OFF);
	if (r < 0)
		log_warning_errno(r, "Cannot schedule the next summary");
}

int summary_new(const Core *core, Drain *drain, Summary **out)
{
	CLEANUP(summary_freep) Summary *s = malloc(sizeof(*s));
	int r;

	if (!s)
		return -ENOMEM;

	*s = (Summary){ .core = core, .drain = drain };
	r = reading_load(s->core, &s->last);
	if (r < 0)
		reading_clear(&s->last);
	if (r < 0 && r != -ENOENT)
		log_warning_errno(r,
				  "Cannot read the last summary, so the next begins with the boot");

	r = sd_event_add_time(s->core->loop, &s->timer, CLOCK_BOOTTIME, UINT64_MAX,
			      50 * USEC_PER_MSEC, on_timer, s);
	/* What ends it in the initramfs is switch-root, during which systemd answers nobody. */
	if (r >= 0 && !in_initrd())
		r = sd_event_add_exit(s->core->loop, &s->exit_source, on_loop_exit, s);
	/* Before the buses are flushed, which can wait for a peer. */
	if (r >= 0 && s->exit_source)
		r = sd_event_source_set_priority(s->exit_source, SD_EVENT_PRIORITY_IMPORTANT);
	if (r < 0)
		return r;

	summary_reschedule(s);
	*out = TAKE_PTR(s);
	return 0;
}

Summary *summary_free(Summary *s)
{
	if (!s)
		return NULL;

	sd_event_source_disable_unref(s->timer);
	sd_event_source_disable_unref(s->exit_source);
	reading_clear(&s->last);
	free(s);
	return NULL;
}
