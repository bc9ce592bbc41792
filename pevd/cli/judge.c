/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/judge.h"

#include "base/log.h"

int judge(const Arguments *args, Comparison *c, json_object **result)
{
	CLEANUP(settings_clear) Settings settings = {};
	int r = args->config ? settings_load_file(args->config, &settings) :
			       settings_load(&settings);

	if (r < 0)
		return args->config ? r : log_error_errno(r, "Cannot read the settings");

	return comparison_select(c, args->names, args->directory, args->baseline, &settings) ?:
		       check_run(c, &settings, result);
}
