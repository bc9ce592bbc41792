/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored-profile.h"

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/explain.h"
#include "cli/stored-last.h"
#include "cli/stored.h"
#include "model/explanation.h"
#include "render/boot-profile.h"
#include "render/top.h"
#include "symbols/late-names.h"
#include "system/bus-names.h"

static bool is_off_cpu(const Boot *boot, const char *name)
{
	return streq(name, OFF_CPU_EVENT) && !boot_unavailable(boot, name);
}

static int check_sampled(const Boot *boot, const char *name)
{
	int r = is_off_cpu(boot, name) ? 0 : stored_check_event(boot, name);

	if (r < 0)
		return r;
	if (is_off_cpu(boot, name))
		return boot->off_cpu.is_known ?
			       0 :
			       log_error(
				       -ENOENT,
				       "That boot did not collect off_cpu. See OffCpu= in pevd.conf.");
	if (!known(boot_event(boot, name)->samples) && boot_sampled_event(boot, name) < 0)
		return log_error(
			-EINVAL,
			"%s was only counted. Define it with period=, hz= or stack to sample it.",
			name);

	return 0;
}

static int check_filters(const Arguments *args, const Boot *boot, const Query *query)
{
	const char *name = query->event_name;
	int r = stored_check_cpu(args, boot);

	if (r < 0)
		return r;
	if (is_off_cpu(boot, name) && (int64_t)query->to_ns <= MAX(boot->off_cpu.since, 0))
		return log_error(-ENODATA,
				 "off_cpu was not collected then. It begins when pevd starts.");
	if (!is_off_cpu(boot, name) &&
	    !known(boot_event_count(boot_event(boot, name), query->phases)))
		return log_error(-ENODATA, "%s was not sampled in that phase; try a later one.",
				 name);

	return 0;
}

/* A record without any units does not say which there were. */
static bool lacks_unit(const Boot *boot, const Query *query)
{
	FOR_EACH(unit, boot->units)
		if (query_matches_unit(query, unit->name))
			return false;

	return boot->units.n > 0;
}

static void explain_gaps(const BootEvent *event, const Query *query, Explanation *e)
{
	/* A CPU stays isolated after the record is made, and so in a dead boot's last seconds. */
	bool is_for_good = streq(event->source ?: "", "persistent");
	Unsampled unsampled = {};

	FOR_EACH(gap, event->gaps)
		unsampled_add(&unsampled, query, gap->cpu, MAX(gap->start, 0),
			      is_for_good ? INT64_MAX : MAX(gap->end, 0));

	explanation_of_gaps(e, query, &unsampled);
}

static int explain(const Boot *boot, const Profile *profile, const Query *query, json_object *notes)
{
	const BootEvent *event = boot_event(boot, query->event_name);
	CLEANUP(explanation_clear) Explanation e = {};

	explanation_of_query(&e, query, profile);
	if (event)
		explain_gaps(event, query, &e);
	if (e.text.error)
		return log_oom();
	if (e.unit_is_unseen && !is_glob(query->unit) && lacks_unit(boot, query))
		return log_error(
			-ENOENT,
			"That boot had no unit called %s; pevctl blame --limit 0 lists them.",
			query->full_unit[0] ? query->full_unit : query->unit);

	if (e.is_empty)
		explain_set(notes, KEY_EMPTY, "%s", explanation_text(&e));
	else if (e.text.size > 0)
		explain_add_shortfall(notes, explanation_text(&e));
	return 0;
}

int stored_profile_name(const Arguments *args, Boot *boot, const bool *wanted)
{
	CLEANUP(debuginfod_freep) Debuginfod *debuginfod = NULL;
	CLEANUP(progress_end) Progress progress = {};
	int r = args->given & ARG_DEBUGINFOD ? debuginfod_new(&debuginfod) : 0;

	if (r < 0)
		return r;
	if (debuginfod && boot->profile.calls.n > boot->profile.places.n)
		log_warning(
			"%s is from a pevd that kept no build IDs, so debuginfod cannot name it.",
			boot->path);

	progress_begin(&progress, debuginfod ? "Fetching symbols" : "Reading symbols", 0);
	return boot_name_late(boot, wanted, debuginfod) < 0 ? log_oom() : 0;
}

/* Which frames of the selected samples the answer has. */
typedef enum Shown {
	SHOWN_NONE,
	SHOWN_INNERMOST,
	SHOWN_ALL,
} Shown;

static bool is_selected(const BootProfile *p, const BootSample *sample, const Query *query)
{
	return sample->event + 1 == query->event && (query->cpu < 0 || sample->cpu == query->cpu) &&
	       query_matches_time(query, &(struct EntryKey){ .phase = sample->phase }) &&
	       query_matches_unit(query, p->names.items[sample->unit]);
}

/* A download can be large, so no symbols are sought for what the answer leaves out. */
static int name_shown(const Arguments *args, Boot *boot, const Query *query, Shown shown)
{
	const BootProfile *p = &boot->profile;
	CLEANUP(freep) bool *wanted = calloc(p->calls.n + 1, sizeof(*wanted));

	if (!wanted)
		return log_oom();

	FOR_EACH(sample, p->samples)
		if (shown != SHOWN_NONE && is_selected(p, sample, query))
			wanted[sample->call] = true;
	for (size_t i = p->calls.n; shown == SHOWN_ALL && i-- > 0;)
		if (wanted[i] && p->calls.items[i].caller >= 0)
			wanted[p->calls.items[i].caller] = true;

	return stored_profile_name(args, boot, wanted);
}

/* A question about a record's samples, which has been checked. */
typedef struct Question {
	Boot *boot; /* without its profile */
	BootStacks stacks;
	Query query;
	char *unit;
	bool has_places, is_last;
} Question;

static void question_clear(Question *q)
{
	boot_free(q->boot);
	boot_stacks_clear(&q->stacks);
	free(q->unit);
}

static int open_phases(Question *q, const Arguments *args, const char *name)
{
	PhaseRange phases;
	int r = stored_open(args, WITH_PROFILE, &q->boot, &phases) ?: check_sampled(q->boot, name);

	if (r != 0)
		return r;

	q->query = query_of_boot(q->boot, name, phases);
	return check_filters(args, q->boot, &q->query);
}

static int open_last(Question *q, const Arguments *args, const char *name, json_object *notes)
{
	int64_t since;
	int r = stored_open(args, WITH_LAST, &q->boot, NULL) ?:
			stored_last_take_profile(args, q->boot, name, &since, notes);

	if (r != 0)
		return r;

	q->is_last = true;
	q->query = query_of_boot(q->boot, name, PHASE_RANGE_ALL);
	q->query.from_ns = MAX(since, 0);
	q->query.to_ns = MAX(q->boot->death.time, 0);
	/* Other units may have been started since the boot. */
	q->boot->units.n = 0;
	return 0;
}

static int question_init(Question *q, const Arguments *args, Shown shown, json_object *notes)
{
	const char *name = args->event ?: PEVD_DEFAULT_EVENT;
	int r = args->wants_last_seconds ? open_last(q, args, name, notes) :
					   open_phases(q, args, name);

	if (r != 0)
		return r;

	q->unit = text_escape(args->unit ?: "");
	if (!q->unit || query_set_unit(&q->query, q->unit) < 0)
		return log_oom();
	if (args->given & ARG_CPU)
		q->query.cpu = args->cpu;

	r = name_shown(args, q->boot, &q->query, shown);
	if (r < 0)
		return r;
	if (boot_stacks_init(&q->stacks, q->boot) < 0)
		return log_oom();

	q->has_places = q->boot->profile.places.n > 0;
	boot_forget(q->boot, WITH_OWNERS);
	r = explain(q->boot, q->stacks.profile, &q->query, notes);
	if (!q->is_last)
		stored_last_note_samples(q->boot, (int64_t)q->query.from_ns, notes);
	return r;
}

static uint64_t count_lost(const Question *q)
{
	const char *name = q->query.event_name;

	/* The flight recorder gets a sample whether or not pevd's ring has room. */
	if (q->is_last)
		return 0;

	return or_zero(is_off_cpu(q->boot, name) ? q->boot->off_cpu.lost :
						   boot_event(q->boot, name)->lost);
}

int stored_profile_export(const Arguments *args, Buffer *out, uint64_t *lost, json_object *notes)
{
	CLEANUP(question_clear) Question q = {};
	int r = question_init(&q, args, SHOWN_ALL, notes);

	if (r != 0)
		return r;

	*lost = count_lost(&q);
	r = boot_stacks_export(&q.stacks, &q.query, exporter_of(args->format), out);
	return r < 0 ? log_error_errno(r, "Cannot export the profile of %s", q.boot->path) : 0;
}

int stored_profile_rank(const Arguments *args, Ranking *out, bool *is_ns, uint64_t *lost,
			json_object *notes)
{
	CLEANUP(question_clear) Question q = {};
	RankBy by;
	int r;

	if (rank_by_parse(args->by, &by) < 0)
		return log_error(-EINVAL, RANK_BY_REFUSAL, args->by);
	if (by == RANK_BY_ADDRESS)
		return log_error(
			-EINVAL,
			"A record keeps no addresses of data; use symbol, object, task or unit.");

	r = question_init(&q, args, by == RANK_BY_SYMBOL ? SHOWN_INNERMOST : SHOWN_NONE, notes);
	if (r != 0)
		return r;
	if (top_rank(out, q.stacks.profile, &q.query, &q.stacks.namer, by) < 0)
		return log_oom();

	if (by == RANK_BY_OBJECT && !q.has_places && ranking_size(out) > 0)
		explain_add_shortfall(
			notes,
			"That record is from a pevd that kept no objects, so user code is [unknown], and modules are part of [kernel].");

	ranking_sort(out);
	*is_ns = q.query.counts_ns;
	*lost = count_lost(&q);
	return 0;
}
