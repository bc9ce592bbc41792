/* SPDX-License-Identifier: GPL-2.0 */
#include "config/settings.h"

#include "base/log.h"
#include "config/loader.h"

int settings_read(const char *const *paths, Settings *out)
{
	Loader l = { .settings = out };

	*out = settings_defaults;
	if (!paths || !*paths)
		loader_read_usual_places(&l);
	for (; paths && *paths; paths++)
		loader_read_file(&l, *paths);
	loader_finish_events(&l);

	if (l.error < 0)
		settings_clear(out);
	return l.error;
}

int settings_log_problems(const Settings *settings, int priority)
{
	for (size_t i = 0; i < settings->n_problems; i++) {
		const SettingsProblem *p = &settings->problems[i];

		if (p->line > 0)
			log_line(priority, 0, "%s:%u: %s", p->file, p->line, p->message);
		else
			log_line(priority, 0, "%s: %s", p->file, p->message);
	}

	return settings->n_problems > 0 ? -EINVAL : 0;
}

int settings_load(Settings *out)
{
	int r = settings_read(NULL, out);

	if (r < 0)
		return r;

	if (settings_log_problems(out, LOG_WARNING) < 0)
		log_warning(
			"Going on with the other settings. pevctl check-config tries them all.");
	return 0;
}

int settings_load_file(const char *path, Settings *out)
{
	int r = settings_read((const char *[]){ path, NULL }, out);

	if (r < 0)
		return log_error_errno(r, "Cannot read %s", path);

	r = settings_log_problems(out, LOG_ERR);
	if (r < 0)
		settings_clear(out);
	return r;
}

void settings_clear(Settings *s)
{
	for (size_t i = 0; i < s->n_budgets; i++)
		free(s->budgets[i].pattern);
	for (size_t i = 0; i < s->n_timed_functions; i++)
		free(s->timed_functions[i]);
	for (size_t i = 0; i < s->n_events; i++)
		event_setting_clear(&s->events[i]);
	for (size_t i = 0; i < s->n_files; i++)
		free(s->files[i]);
	for (size_t i = 0; i < s->n_problems; i++) {
		free(s->problems[i].file);
		free(s->problems[i].message);
	}

	free(s->budgets);
	free(s->timed_functions);
	free(s->events);
	free(s->files);
	free(s->problems);
	*s = (Settings){};
}

const char *off_cpu_setting_name(OffCpuSetting setting)
{
	static const char *const names[] = { "boot", "always", "no" };

	return names[setting];
}
