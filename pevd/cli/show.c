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
	int r;

	if (args->names[0] && args->names[1])
		return log_error(-EINVAL, "show takes one boot.");

	r = stored_open(args, args->names[0], WITH_ALL, &boot, NULL);
	if (r == 0 && args->given & ARG_DEBUGINFOD)
		r = stored_profile_name(args, boot, NULL);
	if (r < 0)
		return r;
	if (args->output && !streq(args->output, "-"))
		return boot_write(boot, &record, args->output);

	boot_put_json(boot, isatty(STDOUT_FILENO), &text);
	if (text.error)
		return log_oom();

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}
