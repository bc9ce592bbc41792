/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/judge.h"

#include "base/log.h"

static int load_settings(const Arguments *args, Settings *settings)
{
	int r = args->config ? settings_load_file(args->config, settings) : settings_load(settings);

	return r < 0 && !args->config ? log_error_errno(r, "Cannot read the settings") : r;
}

int judge_fleet(const Arguments *args, Fleet **fleet, json_object **result)
{
	CLEANUP(settings_clear) Settings settings = {};
	int r = fleet_open(args->names, args->directory, args->baseline, fleet);

	if (r < 0 || !*fleet)
		return r;

	if (args->given & ARG_BUDGETS_ONLY)
		return log_error(-EINVAL,
				 "--budgets-only is for one machine, and this is a fleet.");

	return load_settings(args, &settings) ?: fleet_check(*fleet, &settings, result);
}

int judge(const Arguments *args, Comparison *c, json_object **result)
{
	CLEANUP(settings_clear) Settings settings = {};
	int r = load_settings(args, &settings);

	if (r < 0)
		return r;

	c->budgets_only = args->given & ARG_BUDGETS_ONLY;
	return comparison_select(c, args->names, args->directory, args->baseline) ?:
		       check_run(c, &settings, result);
}
