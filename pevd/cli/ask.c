/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/ask.h"

#include <inttypes.h>

#include "base/log.h"
#include "system/client.h"

int ask(const char *method, const Arguments *args, sd_bus_message **reply)
{
	if (!args)
		return client_call(method, NULL, reply);

	return client_call(method,
			   &(ClientOptions){ args->event, args->phase, args->unit, args->by,
					     args->format,
					     args->given & ARG_LAST ? &args->last_ns : NULL,
					     args->given & ARG_CPU ? &args->cpu : NULL,
					     args->given & ARG_LIMIT ? &args->limit : NULL },
			   reply);
}

int ask_json(const char *method, const Arguments *args, json_object **out)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = ask(method, args, &reply);

	if (r < 0)
		return r;

	r = json_from_message(reply, out);
	return r < 0 ? log_error_errno(r, "Cannot read pevd's reply") : 0;
}

int ask_counts(const Arguments *args, json_object **out)
{
	int r = ask_json("Counts", &(Arguments){ .phase = args->phase }, out);

	if (r != 0 || !(args->given & ARG_CPU))
		return r;

	json_object_object_foreach(*out, name, per_cpu) {
		(void)name;
		if (args->cpu >= json_length(per_cpu))
			return log_error(-EINVAL, "There is no CPU %" PRIu32 ".", args->cpu);
	}

	return 0;
}

int ask_snapshot(json_object **out)
{
	return ask_json("Snapshot", NULL, out);
}

int ask_check_event(json_object *snapshot, const char *name)
{
	const char *reason = json_string(json_get(snapshot, "Unavailable"), name);

	if (json_get(json_get(snapshot, "Counts"), name))
		return 0;
	if (reason[0])
		return log_error(-ENOENT, "%s does not run: %s.", name, reason);

	return log_error(-ENOENT, "There is no event called \"%s\"; pevctl status lists them.",
			 name);
}
