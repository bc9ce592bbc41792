/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "config/parameters.h"
#include "flight/place.h"

/* COMMAND_LINE_SIZE on x86 and arm64, and what root= and the like may need of it. */
#define COMMAND_LINE_SIZE 2048
#define OTHERS_SIZE 512

static void print_json(char *line)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *parameters;
	char *rest = NULL;

	json_set_string(result, "cmdline", line);
	parameters = json_set(result, "parameters", json_object_new_array());
	for (const char *word; (word = strtok_r(line, " ", &rest)); line = NULL)
		json_append(parameters, json_object_new_string(word));

	json_print(result);
}

static int add_flight(Buffer *line)
{
	int r;

	buffer_printf(line, "%s", line->size > 0 ? " " : "");
	r = flight_place_parameters(line);
	return r ?: line->error ? log_oom() : 0;
}

static void give_hints(const Arguments *args, const char *line)
{
	bool is_flight = args->given & ARG_FLIGHT;

	fflush(stdout);
	if (!is_flight && (isatty(STDERR_FILENO) || access(PMU_SYSFS, F_OK) == 0))
		log_info(
			"To keep the last seconds before a panic or a watchdog's reset, add --flight.");
	else if (is_flight && strchr(line, '$'))
		log_info(
			"In /etc/default/grub, write the $ as \\\\\\$ within double quotes, and in grub.cfg as \\$. Without it the kernel has too little memory to start.");
}

int command_cmdline(const Arguments *args)
{
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(buffer_clear) Buffer line = {};
	int r = settings_read((const char *[]){ args->config, NULL }, &settings);

	if (r == 0)
		r = parameters_format(&settings, &line);
	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	/* Strict, for a line that lacks an event would only show it after the next boot. */
	r = settings_log_problems(&settings, LOG_ERR);
	if (r >= 0 && args->given & ARG_FLIGHT)
		r = add_flight(&line);
	if (r < 0)
		return r;

	if (line.size > COMMAND_LINE_SIZE - OTHERS_SIZE)
		log_warning(
			"These take %zu bytes, and most kernels cut their whole command line at "
			"%d. Put them in bootconfig or CONFIG_PERF_PERSISTENT_CMDLINE.",
			line.size, COMMAND_LINE_SIZE);

	if (args->given & ARG_JSON) {
		print_json((char *)line.data);
		return 0;
	}

	if (line.size > 0)
		puts((const char *)line.data);
	else if (isatty(STDOUT_FILENO))
		log_info("The settings need no boot parameter: the default events run without.");

	give_hints(args, (const char *)line.data);
	return 0;
}
