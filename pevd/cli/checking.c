/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/checking.h"

#include "base/log.h"

int checking_run(Checking *c, const Arguments *args)
{
	CheckRequest request = { args->names, args->directory, args->baseline,
				 args->given & ARG_BUDGETS_ONLY };
	int r = args->config ? settings_load_file(args->config, &c->settings) :
			       settings_load(&c->settings);

	if (r < 0)
		return args->config ? r : log_error_errno(r, "Cannot read the settings");

	return check_run(&c->check, &request, &c->settings);
}

void checking_clear(Checking *c)
{
	check_clear(&c->check);
	settings_clear(&c->settings);
}
