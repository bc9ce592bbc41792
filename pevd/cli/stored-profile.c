/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored-profile.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/explain.h"
#include "cli/stored.h"
#include "export/export.h"
#include "model/explanation.h"
#include "system/bus-names.h"

#define OFF_CPU "off_cpu"

static Exporter *exporter_of(const char *format)
{
	return streq(format, "folded") ? export_folded :
	       streq(format, "pprof")  ? export_pprof :
	       streq(format, "perf")   ? export_perf :
	       streq(format, "svg")    ? export_svg :
					 NULL;
}

/* What the record says of a sampled event. */
static int find_event(const BootRecord *record, const char *name, json_object **out)
{
	int r;

	if (streq(name, OFF_CPU) && !json_get(json_get(record->json, "unavailable"), name)) {
		*out = json_get(record->json, OFF_CPU);
		return *out ? 0 :
			      log_error(
				      -ENOENT,
				      "That boot did not collect off_cpu. See OffCpu= in pevd.conf.");
	}

	r = stored_check_event(record, name);
	if (r < 0)
		return r;

	*out = json_get(json_get(record->json, "events"), name);
	if (!json_get(*out, "samples") && boot_record_event_id(record, name) == 0)
		return log_error(
			-EINVAL,
			"%s was only counted. Define it with period=, hz= or stack to sample it.",
			name);

	return 0;
}

/* Those that were offline too. */
static uint64_t count_cpus(const BootRecord *record)
{
	uint64_t n = json_number(json_get(record->json, "system"), "cpus");

	json_object_object_foreach(json_get(record->json, "events"), name, event) {
		(void)name;
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			n = MAX(n, json_length(
					   json_get(json_get(event, "counts"), phase_name(phase))));
	}

	return n > 0 ? MIN(n, CPU_FOLDED) : CPU_FOLDED;
}

static void set_span(Query *query, const BootRecord *record)
{
	for (Phase p = 0; p <= query->phases.last; p++) {
		json_object *phase = boot_record_phase(record, p);

		if (!phase)
			continue;

		/* These read a time before 0 as 0. */
		query->to_ns = json_number(
			phase, json_get(phase, "counted_until_ns") ? "counted_until_ns" : "end_ns");
		if (p < query->phases.first)
			query->from_ns = query->to_ns;
	}
}

static Query query_of(const BootRecord *record, const char *name, json_object *event,
		      PhaseRange phases)
{
	Query query = query_of_event(boot_record_event_id(record, name));
	const char *definition = json_string(event, "definition");

	query.event_name = name;
	query.counts_ns = streq(name, OFF_CPU) || streq(json_string(event, "unit"), "ns");
	query.is_tracepoint = definition[strcspn(definition, ":,")] == ':' &&
			      !startswith(definition, "ftrace:");
	query.phases = phases;
	set_span(&query, record);
	return query;
}

static int export(const Profile *profile, const Query *query, Exporter *exporter, Buffer *out)
{
	CLEANUP(namer_freep) Namer *namer = NULL;
	CLEANUP(selection_clear) Selection selection = {};
	char *data = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&data, &size);
	int r;

	if (!file)
		return -ENOMEM;

	r = namer_new(profile, &namer);
	if (r == 0)
		r = selection_init(&selection, profile, query, namer) ?: exporter(&selection, file);
	if (r == 0 && ferror(file))
		r = -ENOMEM;
	if (fclose(file) != 0 || !data)
		r = -ENOMEM;

	*out = (Buffer){ .data = (uint8_t *)data, .size = size, .capacity = size };
	return r;
}

/* A record without any units does not say which there were. */
static bool lacks_unit(const BootRecord *record, const Query *query)
{
	json_object *units = json_get(record->json, "units");

	for (size_t i = 0; i < json_length(units); i++)
		if (query_matches_unit(query, json_string(json_at(units, i), "name")))
			return false;

	return json_length(units) > 0;
}

static int explain(const BootRecord *record, const Profile *profile, const Query *query,
		   json_object *notes)
{
	CLEANUP(explanation_clear) Explanation e = {};

	explanation_of_query(&e, query, profile);
	if (e.text.error)
		return log_error(e.text.error, "Out of memory.");
	if (e.unit_is_unseen && !is_glob(query->unit) && lacks_unit(record, query))
		return log_error(
			-ENOENT,
			"That boot had no unit called %s; pevctl blame --limit 0 lists them.",
			query->full_unit[0] ? query->full_unit : query->unit);

	if (e.text.size > 0)
		explain_set(notes, e.is_empty ? KEY_EMPTY : KEY_SHORT, "%s", explanation_text(&e));
	return 0;
}

int stored_profile_export(const Arguments *args, Buffer *out, uint64_t *lost, json_object *notes)
{
	const char *name = args->event ?: PEVD_DEFAULT_EVENT;
	Exporter *exporter = exporter_of(args->format ?: "folded");
	CLEANUP(freep) char *unit = text_escape(args->unit ?: "");
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	CLEANUP(profile_freep) Profile *profile = NULL;
	json_object *event = NULL;
	PhaseRange phases;
	Query query;
	int r;

	if (!unit)
		return log_error(-ENOMEM, "Out of memory.");
	if (!exporter)
		return log_error(
			-EINVAL,
			"There is no format called \"%s\"; use folded, pprof, perf or svg.",
			args->format);
	if (args->given & ARG_LAST)
		return log_error(
			-EINVAL,
			"A record keeps its samples by phase, so --last does not apply; use --phase.");

	r = stored_open(args, args->boot, BOOT_RECORD_ALL, &record, &phases);
	if (r == 0)
		r = find_event(record, name, &event) ?: boot_record_profile(record, &profile);
	if (r < 0)
		return r;
	if (args->given & ARG_CPU && args->cpu >= count_cpus(record))
		return log_error(-EINVAL, "That boot had no CPU %" PRIu32 ".", args->cpu);

	query = query_of(record, name, event, phases);
	if (streq(name, OFF_CPU) && query.to_ns <= json_number(event, "since_ns"))
		return log_error(-ENODATA,
				 "off_cpu was not collected then. It begins when pevd starts.");
	if (!streq(name, OFF_CPU) && boot_record_count(record, name, phases) < 0)
		return log_error(-ENODATA, "%s was not sampled in that phase; try a later one.",
				 name);

	if (query_set_unit(&query, unit) < 0)
		return log_error(-ENOMEM, "Out of memory.");
	if (args->given & ARG_CPU)
		query.cpu = args->cpu;

	r = explain(record, profile, &query, notes);
	if (r < 0)
		return r;

	*lost = json_number(event, "lost");
	r = export(profile, &query, exporter, out);
	return r < 0 ? log_error_errno(r, "Cannot export the profile of %s", record->path) : 0;
}
