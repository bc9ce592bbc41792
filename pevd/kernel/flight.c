/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/flight.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"

#define NOTE_FILE PEVD_RUNTIME_DIR "/flight"

const char *const flight_outcome_names[N_OUTCOMES] = {
	[OUTCOME_NOTHING] = "nothing",	 [OUTCOME_SHUTDOWN] = "shutdown",
	[OUTCOME_PENDING] = "pending",	 [OUTCOME_UNSAVED] = "unsaved",
	[OUTCOME_RECORDED] = "recorded", [OUTCOME_UNREADABLE] = "unreadable",
};

const char *cmdline_next_value(char **rest, const char *name)
{
	for (char *word; (word = strsep(rest, " \t\n")) && !streq(word, "--");) {
		char *value = (char *)startswith(word + (word[0] == '"'), name);

		if (!value || *value++ != '=')
			continue;

		value += value[0] == '"';
		value[strcspn(value, "\"")] = '\0';
		return value;
	}

	return *rest = NULL;
}

const char *flight_parameter(char *cmdline)
{
	const char *last = NULL;

	for (const char *value; (value = cmdline_next_value(&cmdline, FLIGHT_PARAMETER));)
		last = value;

	return last && !streq(last, "0") ? last : NULL;
}

/* As the kernel's memparse(). Returns what follows, or NULL. */
static const char *parse_bytes(const char *text, uint64_t *out)
{
	static const char suffixes[] = "KMGTPE";
	const char *suffix;
	char *end;
	int shift;

	*out = strtoull(text, &end, 0);
	suffix = *end ? strchr(suffixes, toupper(*end)) : NULL;
	shift = suffix ? 10 * (int)(suffix - suffixes + 1) : 0;
	if (!isdigit(*text) || *out > (uint64_t)INT64_MAX >> 1 >> shift)
		return NULL;

	*out <<= shift;
	return end + !!suffix;
}

bool flight_place_parse(const char *value, FlightPlace *out)
{
	const char *rest = parse_bytes(value, &out->size);

	rest = rest && rest[0] == '@' ? parse_bytes(rest + 1, &out->address) : NULL;
	return rest && !rest[0] && out->size >= FLIGHT_MIN_SIZE && out->size <= FLIGHT_MAX_SIZE;
}

bool flight_place_of_cmdline(FlightPlace *out)
{
	CLEANUP(buffer_clear) Buffer line = {};
	const char *value = file_read(AT_FDCWD, "/proc/cmdline", &line) == 0 ?
				    flight_parameter((char *)line.data) :
				    NULL;

	return value && flight_place_parse(value, out);
}

FlightNote flight_note_read(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	FlightNote note = { .outcome = OUTCOME_PENDING };

	if (file_read(AT_FDCWD, NOTE_FILE, &text) < 0)
		return note;

	for (FlightOutcome outcome = 0; outcome < N_OUTCOMES; outcome++) {
		const char *rest =
			startswith((const char *)text.data, flight_outcome_names[outcome]);

		if (rest && rest[0] == ' ') {
			note.outcome = outcome;
			snprintf(note.detail, sizeof(note.detail), "%s", rest + 1);
		}
	}

	return note;
}

int flight_note_write(FlightOutcome outcome, const char *detail)
{
	CLEANUP(buffer_clear) Buffer text = {};

	buffer_printf(&text, "%s %s", flight_outcome_names[outcome], detail);
	return text.error ?: file_replace(NOTE_FILE, text.data, text.size);
}
