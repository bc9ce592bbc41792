/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/summary.h"

#include <inttypes.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "daemon/partial.h"
#include "daemon/reading.h"
#include "system/boot-watch.h"
#include "system/journal.h"
#include "system/shutdown.h"

#define TOP_TASKS 5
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

/* An entry in the making. Forwarding carries only MESSAGE, so it repeats the figures, in parts. */
typedef struct Draft {
	JournalEntry entry;
	Buffer rates, tasks, losses, gaps, totals;
	double seconds;
} Draft;

static void draft_clear(Draft *d)
{
	journal_entry_clear(&d->entry);
	buffer_clear(&d->rates);
	buffer_clear(&d->tasks);
	buffer_clear(&d->losses);
	buffer_clear(&d->gaps);
	buffer_clear(&d->totals);
}

static const char *unit_of(const PmuEvent *event)
{
	return event->flags & PMU_EVENT_NS ? "ns" : "";
}

static uint64_t rise_of(uint64_t then, uint64_t now)
{
	return now > then ? now - then : 0;
}

/* Returns for how long within the span the event has run. */
static double add_gaps(Draft *d, const Sources *sources, const PmuEvent *event, uint64_t from,
		       uint64_t to)
{
	CLEANUP(buffer_clear) Buffer gaps = {};
	uint64_t unwatched = 0;

	sources_read_gaps(sources, event, &gaps);
	for (size_t i = 0; i < gaps.size / sizeof(Gap); i++) {
		const Gap *gap = (const Gap *)gaps.data + i;

		unwatched += rise_of(MAX(gap->start, from), MIN(gap->end, to));
	}

	if (unwatched > 0) {
		journal_entry_add_number(&d->entry, "PEVD_UNWATCHED_", event->name, unwatched);
		buffer_printf(&d->gaps, "%s %s=%" PRIu64 "ns",
			      d->gaps.size > 0 ? "" : " CPU time not watched:", event->name,
			      unwatched);
	}

	return (double)MAX(rise_of(MAX(from, sources_since(sources, event)), to), 1) / NSEC_PER_SEC;
}

static void add_count(Draft *d, const PmuEvent *event, uint64_t then, uint64_t now, double seconds)
{
	double rate = (double)rise_of(then, now) / seconds;
	char text[48];

	/* One machine check in a week must not come out as 0. */
	snprintf(text, sizeof(text), "%.*f",
		 rate == 0 || rate >= 1000 ? 0 :
		 rate >= 0.1		   ? 3 :
					     9,
		 rate);

	journal_entry_add_number(&d->entry, "PEVD_COUNT_", event->name, now);
	journal_entry_add_number(&d->entry, "PEVD_DELTA_", event->name, rise_of(then, now));
	journal_entry_add(&d->entry, "PEVD_RATE_", event->name, text);
	buffer_printf(&d->rates, " %s=%s%s/s", event->name, text, unit_of(event));
	buffer_printf(&d->totals, " %s=%" PRIu64 "%s", event->name, now, unit_of(event));
}

static void add_losses(Draft *d, const PmuEvent *event, uint64_t then, uint64_t now)
{
	if (now == 0)
		return;

	journal_entry_add_number(&d->entry, "PEVD_LOST_", event->name, now);
	journal_entry_add_number(&d->entry, "PEVD_NEWLY_LOST_", event->name, rise_of(then, now));
	buffer_printf(&d->losses, " %s=%" PRIu64 " (%" PRIu64 " since boot)", event->name,
		      rise_of(then, now), now);
}

static int add_tasks(Draft *d, const PmuEvent *event, const EventReading *then,
		     const EventReading *now)
{
	CLEANUP(ranking_clear) Ranking top = {};
	CLEANUP(buffer_clear) Buffer lines = {};
	int r;

	ranking_init(&top);
	r = reading_rank_rises(then, now, &top);
	if (r < 0 || ranking_size(&top) == 0)
		return r;

	buffer_printf(&d->tasks, " Top tasks by %s:", event->name);
	for (uint32_t i = 0; i < MIN(ranking_size(&top), TOP_TASKS); i++) {
		const char *name = ranking_name(&top, i);
		uint64_t weight = ranking_weight(&top, i);

		buffer_printf(&lines, "%s%" PRIu64 " %s", i > 0 ? "\n" : "", weight, name);
		buffer_printf(&d->tasks, " %s=%" PRIu64 "%s", name, weight, unit_of(event));
	}
	buffer_printf(&d->tasks, ".");

	if (!lines.error)
		journal_entry_add(&d->entry, "PEVD_TOP_", event->name, (const char *)lines.data);
	return lines.error;
}

static const char *text_of(const Buffer *part, const char *if_empty)
{
	return part->size > 0 ? (const char *)part->data : if_empty;
}

static int send_entry(const Summary *s, const Reading *now, bool shutdown, uint64_t wait_usec)
{
	const Reading *then = &s->last;
	uint64_t span = MAX(rise_of(then->time, now->time), 1);
	CLEANUP(draft_clear) Draft d = { .seconds = (double)span / NSEC_PER_SEC };
	CLEANUP(buffer_clear) Buffer message = {};
	int r = 0;

	journal_entry_init(&d.entry, JOURNAL_SUMMARY, LOG_INFO);
	journal_entry_add(&d.entry, "PEVD_REASON", "", shutdown ? "shutdown" : "interval");
	journal_entry_add(&d.entry, "PEVD_MODE", "", mode_name(s->core->mode));
	journal_entry_add_number(&d.entry, "PEVD_TIME_NS", "", now->time);
	journal_entry_add_number(&d.entry, "PEVD_SPAN_NS", "", span);

	for (uint32_t i = 0; i < now->n && r == 0; i++) {
		const EventReading *a = reading_event(then, i), *b = reading_event(now, i);
		const PmuEvent *event = core_event(s->core, i);

		add_count(&d, event, a->count, b->count,
			  add_gaps(&d, s->core->sources, event, then->time, now->time));
		add_losses(&d, event, a->lost, b->lost);
		r = partial_note(s->core->sources, event, PHASE_RANGE_ALL, &d.entry, &d.totals) ?:
			    add_tasks(&d, event, a, b);
	}
	if (r < 0)
		return r;
	if (d.rates.error || d.tasks.error || d.losses.error || d.totals.error)
		return -ENOMEM;

	buffer_printf(&message,
		      "%s %.3f s. Rates of the last %.3f s:%s.%s Samples lost:%s.%s%s Totals:%s.",
		      shutdown ? "Shutting down after" : "Summary after",
		      (double)now->time / NSEC_PER_SEC, d.seconds, text_of(&d.rates, " none"),
		      text_of(&d.tasks, ""), text_of(&d.losses, " none"), text_of(&d.gaps, ""),
		      d.gaps.size > 0 ? "." : "", text_of(&d.totals, " none"));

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

	/* If systemd is too busy to say, an ordinary summary is true in either case. */
	if (r > 0 || r == -ETIMEDOUT)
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
