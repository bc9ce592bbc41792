/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/stored-profile.h"
#include "cli/stored.h"
#include "record/json.h"

int command_show(const Arguments *args)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r = stored_open(args, WITH_ALL, &boot, NULL);

	if (r == 0 && args->given & ARG_DEBUGINFOD)
		r = stored_profile_name(args, boot, NULL);
	if (r < 0)
		return r;
	if (!streq(args->output ?: "-", "-") || !streq(args->format, "json"))
		return boot_write_as(boot, &record, args->output ?: "-", args->format);

	boot_put_json(boot, isatty(STDOUT_FILENO), &text);
	if (text.error)
		return log_oom();

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}
