/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/stored.h"

#include <time.h>

#include "base/log.h"

static int parse_phases(const char *name, PhaseRange *out)
{
	if (phase_range_parse(name, out) < 0)
		return log_error(
			-EINVAL,
			"There is no phase called \"%s\"; use kernel, initrd, userspace or boot.",
			name);
	if (out->first == PHASE_RUNTIME)
		return log_error(
			-EINVAL,
			"A record ends with the boot, so it has no runtime phase; use kernel, initrd, userspace or boot.");

	return 0;
}

int stored_open(const Arguments *args, const char *boot, BootRecordPart part, BootRecord **out,
		PhaseRange *phases)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	PhaseRange range;
	int r = parse_phases(args->phase ?: "boot", &range) ?:
			boots_resolve(args->directory, boot ?: "0", part, &record);

	if (r < 0)
		return r;
	if (range.first == range.last && !boot_record_phase(record, range.first))
		return log_error(
			-ENOENT,
			"That boot did not have or reach the %s phase; pevctl boots shows its phases.",
			phase_name(range.first));

	if (phases)
		*phases = range;
	*out = TAKE_PTR(record);
	return 0;
}

int stored_check_event(const BootRecord *record, const char *name)
{
	const char *reason = json_string(json_get(record->json, "unavailable"), name);

	if (json_get(json_get(record->json, "events"), name))
		return 0;
	if (reason[0])
		return log_error(-ENOENT, "%s did not run in that boot: %s.", name, reason);

	return log_error(
		-ENOENT,
		"That boot counted no event called \"%s\"; pevctl counts --boot lists them.", name);
}

const char *stored_unfinished(const char *end)
{
	if (streq(end, "finished"))
		return NULL;

	return streq(end, "deadline") ? "unfinished at the deadline" :
					"recorded before it finished";
}

char *stored_date(char out[DATE_SIZE], json_object *boot)
{
	time_t seconds = json_signed(boot, "realtime_ns") / (int64_t)NSEC_PER_SEC;
	struct tm tm;

	if (!json_get(boot, "realtime_ns") || !localtime_r(&seconds, &tm) ||
	    strftime(out, DATE_SIZE, "%F %T %Z", &tm) == 0)
		snprintf(out, DATE_SIZE, "-");

	return out;
}

void stored_add_amount(Grid *grid, json_object *object, const char *key, bool is_ns)
{
	uint64_t amount = json_number(object, key);

	if (json_get(object, key))
		grid_add_amount(grid, amount, is_ns && amount > 0);
	else
		grid_add(grid, "-");
}

void stored_print_title(const char *label, const BootRecord *record)
{
	const char *unfinished = stored_unfinished(json_string(record->json, "end"));
	char date[DATE_SIZE], duration[AMOUNT_SIZE];

	printf("%s %s", label, json_string(record->json, "boot_id"));
	if (json_get(record->json, "realtime_ns"))
		printf(" of %s", stored_date(date, record->json));
	printf(": %s%s%s\n", format_ns(duration, boot_record_duration(record)),
	       unfinished ? ", " : "", unfinished ?: "");
}
