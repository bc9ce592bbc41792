/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/explain.h"

#include "base/buffer.h"
#include "base/log.h"
#include "base/text.h"
#include "base/unit-name.h"
#include "cli/ask.h"
#include "model/phase.h"
#include "system/systemd.h"

void explain_set(json_object *notes, const char *key, const char *format, ...)
{
	char raw[1024], text[TEXT_SIZE(sizeof(raw))];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	json_set_string(notes, key, text_escape_into(text, raw));
}

void explain_add_shortfall(json_object *notes, const char *text)
{
	explain_set(notes, KEY_SHORT, "%s%s%s", json_string(notes, KEY_SHORT),
		    json_get(notes, KEY_SHORT) ? " " : "", text);
}

void explain_tell(json_object *notes, json_object *result)
{
	static const char *const keys[] = { KEY_EMPTY, KEY_SHORT };

	if (result && result != notes)
		json_share(result, KEY_SPAN, json_get(notes, KEY_SPAN));

	for (size_t i = 0; i < ELEMENTSOF(keys); i++) {
		if (!json_get(notes, keys[i]))
			continue;

		/* So that it follows a table where both go to one place. */
		fflush(stdout);
		log_warning("%s", json_string(notes, keys[i]));
		if (result && result != notes)
			json_share(result, keys[i], json_get(notes, keys[i]));
	}
}

void explain_print_cover(json_object *notes, FILE *out)
{
	const char *cover = json_string(json_get(notes, KEY_SPAN), KEY_COVER);

	if (cover[0])
		fprintf(out, "This covers %s.\n", cover);
}

/* A unit that has not run yet exists all the same, and so does one if systemd cannot be asked. */
static bool systemd_lacks(const char *unit)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
	CLEANUP(freep) char *path = NULL;
	CLEANUP(freep) char *state = NULL;

	if (systemd_connect(&bus) < 0 || sd_bus_path_encode(SYSTEMD_PATH "/unit", unit, &path) < 0)
		return false;
	if (sd_bus_get_property_string(bus, SYSTEMD, path, SYSTEMD_UNIT, "LoadState", &error,
				       &state) >= 0)
		return streq(state, "not-found");

	/* No unit can have that name. */
	return sd_bus_error_has_names(&error, SD_BUS_ERROR_INVALID_ARGS,
				      SD_BUS_ERROR_UNKNOWN_OBJECT);
}

static int check_unit(const char *name)
{
	CLEANUP(freep) char *unit = unit_name_complete(name);

	if (!unit)
		return log_oom();
	if (is_glob(unit) || !systemd_lacks(unit))
		return 0;

	return log_error(
		-ENOENT,
		"There is no unit called %s, and no sample is from one; pevctl top --by unit lists those that have samples.",
		unit);
}

int explain_filters(const Arguments *args, json_object *notes)
{
	CLEANUP(json_object_putp) json_object *reply = NULL;
	Arguments filters = *args;
	int r;

	filters.by = filters.format = NULL;
	filters.given &= ARG_FILTERS;
	r = ask_json("Explain", &filters, &reply);
	if (r < 0)
		return r;

	json_share(notes, KEY_EMPTY, json_get(reply, "EmptyReason"));
	json_share(notes, KEY_SHORT, json_get(reply, "Shortfall"));
	return json_get(reply, "UnseenUnit") ? check_unit(args->unit) : 0;
}

bool explain_future_phase(const Arguments *args, json_object *snapshot, json_object *notes)
{
	PhaseRange asked, current;

	if (!args->phase || phase_range_parse(args->phase, &asked) < 0 ||
	    phase_range_parse(json_string(snapshot, "Phase"), &current) < 0 ||
	    asked.first <= current.first)
		return false;

	explain_set(notes, KEY_EMPTY, PHASE_NOT_BEGUN, phase_name(asked.first),
		    phase_name(current.first));
	return true;
}
