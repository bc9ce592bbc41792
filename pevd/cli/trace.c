/* SPDX-License-Identifier: GPL-2.0 */
#include "render/trace.h"

#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/explaining.h"
#include "cli/json.h"
#include "cli/output.h"
#include "cli/stored.h"
#include "render/json.h"

#define NO_WAITS "That boot has no waits, so the trace has only its phases, initcalls and units."

static int put_trace(Buffer *out, void *explained)
{
	Explained *e = explained;

	return trace_put(e->boot, path_can_be_found(e->boot) ? &e->path : NULL, out);
}

static int print_outcome(const Arguments *args, const Boot *boot)
{
	CLEANUP(json_object_putp) json_object *outcome = json_object_new_object();
	CLEANUP(freep) char *path = text_escape(args->output);

	if (!path)
		return log_oom();

	json_set_text(outcome, "boot_id", boot->id);
	json_set_text(outcome, "path", path);
	json_set_amount(outcome, "offset_ns", trace_offset(boot));
	if (!path_can_be_found(boot)) {
		log_warning(NO_WAITS);
		json_set_text(outcome, KEY_SHORT, NO_WAITS);
	}

	if (args->given & ARG_JSON)
		json_print(outcome);
	else if (isatty(STDOUT_FILENO))
		printf("Wrote %s. Open it in Perfetto, at https://ui.perfetto.dev.\n", path);
	return 0;
}

int command_trace(const Arguments *args)
{
	CLEANUP(explained_clear) Explained e = { .may_lack_waits = !args->until };
	CLEANUP(progress_end) Progress progress = {};
	int r = stored_check_output(args, "FILE.pftrace");

	if (r < 0)
		return r;

	if (output_is_file(args))
		progress_begin(&progress, "Writing the trace", 0);
	r = explained_open(&e, args) ?: file_stream_output(args->output, put_trace, &e);
	progress_end(&progress);
	return r ?: print_outcome(args, e.boot);
}
