/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "config/parameters.h"

static json_object *strings_to_json(char *const *strings, size_t n)
{
	json_object *array = json_object_new_array();

	for (size_t i = 0; i < n; i++)
		json_append(array, json_object_new_string(strings[i]));

	return array;
}

static int add_budgets(json_object *array, const Settings *s)
{
	static const char *const kinds[] = {
		[BUDGET_PHASE] = "phase",   [BUDGET_INITCALL] = "initcall",
		[BUDGET_MODULE] = "module", [BUDGET_UNIT] = "unit",
		[BUDGET_COUNT] = "count",
	};

	for (size_t i = 0; i < s->n_budgets; i++) {
		json_object *object = json_append(array, json_object_new_object());
		CLEANUP(freep) char *pattern = text_escape(s->budgets[i].pattern);

		if (!pattern)
			return -ENOMEM;

		json_set_string(object, "kind", kinds[s->budgets[i].kind]);
		json_set_string(object, "pattern", pattern);
		json_set_number(object, "limit", s->budgets[i].limit);
	}

	return 0;
}

static int add_events(json_object *object, const Settings *s)
{
	for (size_t i = 0; i < s->n_events; i++) {
		CLEANUP(buffer_clear) Buffer definition = {};

		parameter_define(&s->events[i], &definition);
		if (definition.error)
			return definition.error;

		json_set_string(object, s->events[i].name, (const char *)definition.data);
	}

	return 0;
}

static int add_settings(json_object *object, const Settings *s)
{
	json_set_number(object, "summary_interval_ns", s->summary_interval_ns);
	json_set_string(object, "off_cpu", off_cpu_setting_name(s->off_cpu));
	json_set(object, "waits", json_object_new_boolean(s->waits));
	json_set_number(object, "deadline_ns", s->deadline_ns);
	json_set_number(object, "max_records", s->max_records);
	json_set_number(object, "max_size_bytes", s->max_history_bytes);
	json_set(object, "minutes", json_object_new_boolean(s->keeps_minutes));
	json_set_number(object, "minutes_max_age_ns", s->minutes_max_age_ns);
	json_set_number(object, "minutes_max_size_bytes", s->minutes_max_bytes);
	json_set_number(object, "baseline_boots", s->baseline_boots);
	json_set(object, "default_events", json_object_new_boolean(s->default_events));
	json_set(object, "ring_bytes",
		 s->ring_bytes ? json_object_new_uint64(s->ring_bytes) : NULL);
	json_set(object, "timed_functions",
		 strings_to_json(s->timed_functions, s->n_timed_functions));

	return add_budgets(json_set(object, "budgets", json_object_new_array()), s) ?:
		       add_events(json_set(object, "events", json_object_new_object()), s);
}

static int print_json(const Settings *s)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *problems;
	int r;

	json_set(result, "valid", json_object_new_boolean(s->n_problems == 0));
	json_set(result, "files", strings_to_json(s->files, s->n_files));

	problems = json_set(result, "problems", json_object_new_array());
	for (size_t i = 0; i < s->n_problems; i++) {
		const SettingsProblem *problem = &s->problems[i];
		json_object *object = json_append(problems, json_object_new_object());

		json_set_string(object, "file", problem->file);
		json_set(object, "line",
			 problem->line ? json_object_new_uint64(problem->line) : NULL);
		json_set_string(object, "message", problem->message);
	}

	r = add_settings(json_set(result, "settings", json_object_new_object()), s);
	if (r < 0)
		return log_error_errno(r, "Cannot print the settings");

	json_print(result);
	return 0;
}

int command_check_config(const Arguments *args)
{
	CLEANUP(settings_clear) Settings settings = {};
	int r = settings_read((const char *const *)args->names, &settings);

	if (r < 0)
		return log_error_errno(r, "Cannot read the settings");

	if (settings.runtime_dir_hidden)
		log_info("Any settings in " PEVD_RUNTIME_DIR
			 " are left out. Only root can see them.");

	r = settings_log_problems(&settings, LOG_ERR);
	if (args->given & ARG_JSON)
		return print_json(&settings) ?: r < 0 ? EXIT_ERROR : 0;
	if (r < 0)
		return r;

	for (size_t i = 0; i < settings.n_files; i++)
		printf("%s: valid\n", settings.files[i]);
	if (settings.n_files == 0)
		puts("There is no settings file, so the defaults hold.");

	return 0;
}
