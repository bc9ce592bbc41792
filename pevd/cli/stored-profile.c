/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored-profile.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/explain.h"
#include "cli/stored.h"
#include "model/explanation.h"
#include "render/boot-profile.h"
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

/* Those that were offline too. */
static uint64_t count_cpus(const Boot *boot)
{
	uint64_t n = or_zero(boot->system.cpus);

	FOR_EACH(event, boot->events)
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			n = MAX(n, event->counts[phase].n);

	return n > 0 ? MIN(n, CPU_FOLDED) : CPU_FOLDED;
}

static int check_filters(const Arguments *args, const Boot *boot, const Query *query)
{
	const char *name = query->event_name;

	if (args->given & ARG_CPU && args->cpu >= count_cpus(boot))
		return log_error(-EINVAL, "That boot had no CPU %" PRIu32 ".", args->cpu);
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

static int explain(const Boot *boot, const Profile *profile, const Query *query, json_object *notes)
{
	CLEANUP(explanation_clear) Explanation e = {};

	explanation_of_query(&e, query, profile);
	if (e.text.error)
		return log_oom();
	if (e.unit_is_unseen && !is_glob(query->unit) && lacks_unit(boot, query))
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
	CLEANUP(profile_freep) Profile *profile = NULL;
	CLEANUP(boot_freep) Boot *boot = NULL;
	PhaseRange phases;
	Query query;
	int r;

	if (!exporter)
		return log_error(
			-EINVAL,
			"There is no format called \"%s\"; use folded, pprof, perf or svg.",
			args->format);
	if (args->given & ARG_LAST)
		return log_error(
			-EINVAL,
			"A record keeps its samples by phase, so --last does not apply; use --phase.");

	r = stored_open(args, args->boot, WITH_PROFILE, &boot, &phases) ?:
									  check_sampled(boot, name);
	if (r != 0)
		return r;

	query = query_of_boot(boot, name, phases);
	r = check_filters(args, boot, &query);
	if (r < 0)
		return r;
	if (!unit || query_set_unit(&query, unit) < 0 || profile_of_boot(boot, &profile) < 0)
		return log_oom();
	if (args->given & ARG_CPU)
		query.cpu = args->cpu;

	boot_forget(boot, WITH_OWNERS);
	r = explain(boot, profile, &query, notes);
	if (r < 0)
		return r;

	*lost = or_zero(is_off_cpu(boot, name) ? boot->off_cpu.lost : boot_event(boot, name)->lost);
	r = boot_profile_export(profile, &query, exporter, out);
	return r < 0 ? log_error_errno(r, "Cannot export the profile of %s", boot->path) : 0;
}
