/* SPDX-License-Identifier: GPL-2.0 */

/* The method Why. pevctl makes the answer, so it is the same as on the command line. */

#include <inttypes.h>

#include "daemon/bus-methods.h"
#include "daemon/bus-options.h"

#define WORD(words, ...) (buffer_printf(words, __VA_ARGS__), buffer_put(words, "", 1))

int method_why(sd_bus_message *call, void *userdata, sd_bus_error *error)
{
	CLEANUP(buffer_clear) Buffer words = {};
	Options options = { .boot = "0" };
	BusObject *o = userdata;
	int r = options_read(call, OPTION_BOOT | OPTION_UNTIL | OPTION_LIMIT, &options, error);

	r = r ?: options_check_boot(&options, error);
	if (r < 0)
		return r;

	WORD(&words, PEVD_BINDIR "/pevctl");
	WORD(&words, "why");
	WORD(&words, "--json");
	WORD(&words, "--boot=%s", options.boot);
	if (options.until)
		WORD(&words, "--until=%s", options.until);
	if (options.given & OPTION_LIMIT)
		WORD(&words, "--limit=%" PRIu64, options.limit);

	return words.error ?:
			     jobs_submit(o->explainers,
					 &(JobRequest){
						 .call = call, .words = &words, .reply = jobs_reply_fd },
					 error);
}
