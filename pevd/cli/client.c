/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "system/bus-names.h"
#include "system/peer.h"

/* As long as pevd lets an export take. */
#define TIMEOUT_USEC (600 * USEC_PER_SEC)

#define RETRY_USEC (100 * USEC_PER_MSEC)

/* One connection for all calls. */
static sd_bus *bus;

/* A pevd that cannot write to its folder has no socket there. This does not start a stopped one. */
static bool connect_if_on_bus(void)
{
	if (sd_bus_open_system(&bus) >= 0 && sd_bus_get_name_creds(bus, PEVD_BUS_NAME, 0, NULL) < 0)
		bus = sd_bus_close_unref(bus);

	return bus;
}

int client_connect_private(uint64_t patience_ns)
{
	uint64_t end = clock_now(CLOCK_MONOTONIC) + patience_ns;

	while (!bus && geteuid() == 0) {
		int r = peer_connect(PEVD_PRIVATE_SOCKET, &bus);

		if (r < 0 && clock_now(CLOCK_MONOTONIC) >= end && !connect_if_on_bus())
			return log_error(r, "pevd does not answer: %s. See systemctl status pevd.",
					 strerror(-r));
		if (r < 0)
			usleep(RETRY_USEC);
	}

	return 0;
}

void client_disconnect(void)
{
	bus = sd_bus_close_unref(bus);
}

static int report(const sd_bus_error *error, int r)
{
	if (sd_bus_error_has_name(error, SD_BUS_ERROR_ACCESS_DENIED))
		return log_error(
			r,
			"Access denied. Only root may ask pevd, unless the bus policy grants a group.");
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_SERVICE_UNKNOWN,
				   SD_BUS_ERROR_NAME_HAS_NO_OWNER, SD_BUS_ERROR_NO_REPLY,
				   SD_BUS_ERROR_TIMEOUT, "org.freedesktop.DBus.Error.TimedOut") ||
	    (error->name && startswith(error->name, "org.freedesktop.systemd1.")))
		return log_error(r, "pevd does not answer: %s. See systemctl status pevd.",
				 error->message);

	return log_error(r, "%s", error->message ?: strerror(-r));
}

static int append_text(sd_bus_message *call, const char *key, const char *bytes)
{
	CLEANUP(freep) char *text = text_escape(bytes);

	return text ? sd_bus_message_append(call, "{sv}", key, "s", text) : -ENOMEM;
}

static int append_options(sd_bus_message *call, const Arguments *args)
{
	const char *const strings[][2] = {
		{ "Event", args->event }, { "Phase", args->phase },   { "Unit", args->unit },
		{ "By", args->by },	  { "Format", args->format },
	};
	int r = sd_bus_message_open_container(call, SD_BUS_TYPE_ARRAY, "{sv}");

	for (size_t i = 0; i < ELEMENTSOF(strings) && r >= 0; i++)
		if (strings[i][1])
			r = append_text(call, strings[i][0], strings[i][1]);

	if (r >= 0 && args->given & ARG_LAST)
		r = sd_bus_message_append(call, "{sv}", "LastNs", "t", args->last_ns);
	if (r >= 0 && args->given & ARG_CPU)
		r = sd_bus_message_append(call, "{sv}", "Cpu", "u", args->cpu);
	if (r >= 0 && args->given & ARG_LIMIT)
		r = sd_bus_message_append(call, "{sv}", "Limit", "u", args->limit);

	return r < 0 ? r : sd_bus_message_close_container(call);
}

int client_call(const char *method, const Arguments *args, sd_bus_message **reply)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = bus ? 0 : sd_bus_open_system(&bus);

	if (r < 0)
		return log_error_errno(r, "Cannot connect to the system bus");

	r = sd_bus_message_new_method_call(bus, &call, PEVD_BUS_NAME, PEVD_BUS_PATH,
					   PEVD_BUS_INTERFACE, method);
	if (r >= 0 && args)
		r = append_options(call, args);
	if (r < 0)
		return log_error_errno(r, "Cannot make a request of these arguments");

	r = sd_bus_call(bus, call, TIMEOUT_USEC, &error, reply);
	return r < 0 ? report(&error, r) : 0;
}

int client_call_json(const char *method, const Arguments *args, json_object **out)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	int r = client_call(method, args, &reply);

	if (r < 0)
		return r;

	r = json_from_message(reply, out);
	return r < 0 ? log_error_errno(r, "Cannot read pevd's reply") : 0;
}

int client_snapshot(json_object **out)
{
	return client_call_json("Snapshot", NULL, out);
}

int client_check_event(json_object *snapshot, const char *name)
{
	const char *reason = json_string(json_get(snapshot, "Unavailable"), name);

	if (json_get(json_get(snapshot, "Counts"), name))
		return 0;
	if (reason[0])
		return log_error(-ENOENT, "%s does not run: %s.", name, reason);

	return log_error(-ENOENT, "There is no event called \"%s\"; pevctl status lists them.",
			 name);
}
