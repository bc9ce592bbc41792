/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/announce.h"

#include <inttypes.h>

#include "base/log.h"
#include "daemon/bus-values.h"
#include "daemon/timer.h"
#include "system/bus-names.h"
#include "system/journal.h"

/* Of each event, so many hits are told one by one in each window. */
#define WINDOW (10 * NSEC_PER_SEC)
#define JOURNAL_BURST 10
#define SIGNAL_BURST 200

#define RETRY_USEC USEC_PER_SEC

typedef struct Limit {
	uint64_t window_end;
	unsigned int used;
} Limit;

typedef struct Speaker {
	Decoder *decoder;
	bool decoder_failed;
	Limit journal, signals;
	uint64_t unsignalled_loss; /* logged while there was no bus */
} Speaker;

struct Announcer {
	Core *core;
	sd_bus *bus; /* NULL while pevd does not have its name */
	sd_event_source *timer;
	bool again; /* something is left to be told */
	bool check_owed;
	uint64_t next_loss_check;
	Speaker speakers[STATE_MAX_EVENTS]; /* by event ID - 1 */
};

static uint64_t now(const Announcer *a)
{
	return a->core->sources->status.time;
}

static bool limit_allows(Limit *limit, uint64_t time, unsigned int burst)
{
	if (time >= limit->window_end)
		*limit = (Limit){ .window_end = time + WINDOW };

	return limit->used < burst;
}

const Decoder *announcer_decoder(Announcer *a, const PmuEvent *event)
{
	Speaker *speaker = &a->speakers[event->id - 1];
	int r = speaker->decoder ? 0 : decoder_load(event, &speaker->decoder);

	if (r < 0 && !speaker->decoder_failed)
		log_warning_errno(r, "Cannot read the format of %s, so it is shown in hex",
				  event->name);
	speaker->decoder_failed = r < 0;

	return speaker->decoder;
}

typedef struct Line {
	JournalEntry entry;
	Buffer message;
} Line;

static void line_clear(Line *line)
{
	journal_entry_clear(&line->entry);
	buffer_clear(&line->message);
}

static void line_init(Line *line, JournalKind kind, int priority, const PmuEvent *event)
{
	journal_entry_init(&line->entry, kind, priority);
	journal_entry_add(&line->entry, "PEVD_EVENT", "", event->name);
}

static int add_field(const Field *field, void *userdata)
{
	const char *value = field->text;
	Line *line = userdata;
	char number[24];

	if (field->kind == FIELD_SIGNED)
		snprintf(number, sizeof(number), "%" PRId64, (int64_t)field->number);
	else
		snprintf(number, sizeof(number),
			 field->number > UINT32_MAX ? "%#" PRIx64 : "%" PRIu64, field->number);
	if (field->kind != FIELD_TEXT)
		value = number;

	journal_entry_add(&line->entry, "PEVD_FIELD_", field->name, value);
	buffer_printf(&line->message, " %s=%s", field->name, value);
	return 0;
}

static int priority_of(const PmuEvent *event)
{
	return startswith(event->definition, "module:") ? LOG_INFO : LOG_WARNING;
}

static int log_hit(Announcer *a, const PmuEvent *event, const RareHit *hit)
{
	CLEANUP(line_clear) Line line = {};

	line_init(&line, JOURNAL_EVENT, priority_of(event), event);
	journal_entry_add_number(&line.entry, "PEVD_TIME_NS", "", hit->time);
	journal_entry_add_number(&line.entry, "PEVD_CPU", "", hit->cpu);
	buffer_printf(&line.message, "%s on CPU %" PRIu32 " at %.6f s:", event->name, hit->cpu,
		      (double)hit->time / NSEC_PER_SEC);

	return decoder_walk(announcer_decoder(a, event), hit->raw.data, hit->raw.left, add_field, &line) ?:
		       journal_entry_send(&line.entry, &line.message);
}

static int log_burst(Announcer *a, const PmuEvent *event, uint64_t n)
{
	CLEANUP(line_clear) Line line = {};
	PmuCount total;
	int r = sources_read_counts(a->core->sources, event, &total);

	line_init(&line, JOURNAL_EVENT, priority_of(event), event);
	journal_entry_add_number(&line.entry, "PEVD_SUPPRESSED", "", n);
	journal_entry_add_number(&line.entry, "PEVD_COUNT_", event->name, total.value);
	buffer_printf(&line.message,
		      "%s: %" PRIu64 " more were recorded but not logged; %" PRIu64 " since boot.",
		      event->name, n, total.value);

	return r ?: journal_entry_send(&line.entry, &line.message);
}

/* Returns how many of the event's hits the journal has now been told of. */
static uint64_t log_hits(Announcer *a, const Tally *tally)
{
	Limit *limit = &a->speakers[tally->event->id - 1].journal;
	uint64_t told = tally->fields[TALLY_LOGGED];
	bool held_back = limit->used > JOURNAL_BURST || told < tally->log.first;
	RareHit hit;

	/* While a burst lasts, each window gets one line. */
	if (held_back) {
		if (!limit_allows(limit, now(a), JOURNAL_BURST))
			return told;
		if (log_burst(a, tally->event, tally->log.end - told) < 0) {
			*limit = (Limit){ .used = JOURNAL_BURST + 1 };
			return told;
		}

		limit->used = JOURNAL_BURST;
		return tally->log.end;
	}

	for (Reader walk = rare_log_walk(&tally->log); rare_log_next(&walk, &hit);) {
		if (hit.sequence < told)
			continue;
		if (!limit_allows(limit, now(a), JOURNAL_BURST)) {
			limit->used = JOURNAL_BURST + 1;
			break;
		}
		if (log_hit(a, tally->event, &hit) < 0)
			break;

		limit->used++;
		told++;
	}

	return told;
}

static int signal_hit(Announcer *a, const PmuEvent *event, const RareHit *hit)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *signal = NULL;
	Values values = {};

	values.error = sd_bus_message_new_signal(a->bus, &signal, PEVD_BUS_PATH, PEVD_BUS_INTERFACE,
						 "EventRecorded");
	values.message = signal;
	values_add_hit(&values, event, announcer_decoder(a, event), hit);

	return values.error < 0 ? values.error : sd_bus_send(a->bus, signal, NULL);
}

/* Hits past the limit get no signal; the Events method has them. */
static uint64_t signal_hits(Announcer *a, const Tally *tally)
{
	Limit *limit = &a->speakers[tally->event->id - 1].signals;
	RareHit hit;

	for (Reader walk = rare_log_walk(&tally->log);
	     limit_allows(limit, now(a), SIGNAL_BURST) && rare_log_next(&walk, &hit);) {
		if (hit.sequence < tally->fields[TALLY_SIGNALLED])
			continue;
		if (signal_hit(a, tally->event, &hit) < 0)
			return hit.sequence;
		limit->used++;
	}

	return tally->log.end;
}

static int tell(Announcer *a, const Tally *tally, TallyField field,
		uint64_t (*how)(Announcer *, const Tally *))
{
	uint64_t told = tally->fields[field];

	if (told < tally->log.end)
		told = how(a, tally);

	a->again |= told < tally->log.end;
	return told == tally->fields[field] ?
		       0 :
		       collector_set_tally(a->core->collector, tally->event, field, told);
}

static int tell_hits(Announcer *a, const Tally *tally)
{
	/* Hundreds on every boot, and no news. */
	if (startswith(tally->event->definition, "initcall:"))
		return 0;

	return tell(a, tally, TALLY_LOGGED, log_hits) ?:
		       a->bus ? tell(a, tally, TALLY_SIGNALLED, signal_hits) :
				0;
}

static int log_loss(Announcer *a, const Tally *tally)
{
	uint64_t reported = tally->fields[TALLY_LOSS_REPORTED], lost;
	const PmuEvent *event = tally->event;
	CLEANUP(line_clear) Line line = {};
	PmuCount total;
	int r = sources_read_counts(a->core->sources, event, &total);

	lost = collector_lost(a->core->collector, event, &total);
	if (r < 0 || lost <= reported)
		return r;

	line_init(&line, JOURNAL_LOSS, LOG_WARNING, event);
	journal_entry_add_number(&line.entry, "PEVD_LOST", "", lost);
	buffer_printf(&line.message,
		      "%s: %" PRIu64 " samples were lost, %" PRIu64
		      " since boot. Its count is not affected.",
		      event->name, lost - reported, lost);
	if (journal_entry_send(&line.entry, &line.message) < 0) {
		a->check_owed = true;
		return 0;
	}

	a->speakers[event->id - 1].unsignalled_loss += lost - reported;
	return collector_set_tally(a->core->collector, event, TALLY_LOSS_REPORTED, lost);
}

static void signal_loss(Announcer *a, const Tally *tally)
{
	Speaker *speaker = &a->speakers[tally->event->id - 1];

	if (speaker->unsignalled_loss > 0 && a->bus &&
	    sd_bus_emit_signal(a->bus, PEVD_BUS_PATH, PEVD_BUS_INTERFACE, "RecordsLost", "stt",
			       tally->event->name, speaker->unsignalled_loss,
			       tally->fields[TALLY_LOSS_REPORTED]) >= 0)
		speaker->unsignalled_loss = 0;
}

static void announce(Announcer *a, bool drained);

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Announcer *a = userdata;

	if (sources_update(a->core->sources) == 0)
		announce(a, false);
	return 0;
}

static void announce(Announcer *a, bool drained)
{
	bool check_losses = now(a) >= a->next_loss_check;
	int r = 0;

	/* Whatever is lost between two checks is reported by the next, even if all goes quiet. */
	a->check_owed = !check_losses && (a->check_owed || drained);
	if (check_losses)
		a->next_loss_check = now(a) + WINDOW;

	a->again = false;
	for (uint32_t i = 0; i < a->core->collector->state->n_tallies && r == 0; i++) {
		const Tally *tally = &a->core->collector->state->tallies[i];

		r = tell_hits(a, tally);
		if (r == 0 && check_losses && tally->event->sample_type)
			r = log_loss(a, tally);
		if (r == 0)
			signal_loss(a, tally);
	}

	if (r == 0 && (a->again || a->check_owed))
		r = timer_set(a->core->loop, &a->timer,
			      a->again ? RETRY_USEC : (a->next_loss_check - now(a)) / 1000,
			      on_timer, a);
	if (r < 0)
		core_fail(a->core, r);
}

void announcer_run(Announcer *a)
{
	announce(a, true);
}

void announcer_set_bus(Announcer *a, sd_bus *bus)
{
	a->bus = bus;
	if (bus && a->core->collector)
		announce(a, false);
}

void announcer_tell_cpus(Announcer *a)
{
	Values v = {};

	if (!a->bus)
		return;

	v.error = sd_bus_message_new_signal(a->bus, &v.message, PEVD_BUS_PATH, PEVD_BUS_INTERFACE,
					    "CpusChanged");
	values_add_online_cpus(&v);
	(void)values_send(&v);
}

int announcer_new(Core *core, Announcer **out)
{
	Announcer *a = calloc(1, sizeof(*a));

	if (!a)
		return -ENOMEM;

	a->core = core;
	*out = a;
	return 0;
}

Announcer *announcer_free(Announcer *a)
{
	if (!a)
		return NULL;

	for (uint32_t i = 0; i < STATE_MAX_EVENTS; i++)
		decoder_free(a->speakers[i].decoder);
	sd_event_source_disable_unref(a->timer);
	free(a);
	return NULL;
}
