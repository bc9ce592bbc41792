/* SPDX-License-Identifier: GPL-2.0 */
#include "system/client.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "system/bus-names.h"
#include "system/peer.h"

/* As long as pevd lets an export take. */
#define TIMEOUT_USEC (600 * USEC_PER_SEC)

/* Well within a minute's timer, so that a daemon that hangs is soon reported as down. */
#define PROBE_TIMEOUT_USEC (15 * USEC_PER_SEC)
/* Long enough for a restart. */
#define PROBE_PATIENCE_NS (3 * NSEC_PER_SEC)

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

static int append_options(sd_bus_message *call, const ClientOptions *options)
{
	const char *const strings[][2] = {
		{ "Event", options->event },   { "Phase", options->phase },
		{ "Unit", options->unit },     { "By", options->by },
		{ "Format", options->format },
	};
	int r = sd_bus_message_open_container(call, SD_BUS_TYPE_ARRAY, "{sv}");

	for (size_t i = 0; i < ELEMENTSOF(strings) && r >= 0; i++)
		if (strings[i][1])
			r = append_text(call, strings[i][0], strings[i][1]);

	if (r >= 0 && options->last_ns)
		r = sd_bus_message_append(call, "{sv}", "LastNs", "t", *options->last_ns);
	if (r >= 0 && options->cpu)
		r = sd_bus_message_append(call, "{sv}", "Cpu", "u", *options->cpu);
	if (r >= 0 && options->limit)
		r = sd_bus_message_append(call, "{sv}", "Limit", "u", *options->limit);

	return r < 0 ? r : sd_bus_message_close_container(call);
}

static int new_call(const char *method, const ClientOptions *options, sd_bus_message **out)
{
	int r = bus ? 0 : sd_bus_open_system(&bus);

	if (r < 0)
		return log_error_errno(r, "Cannot connect to the system bus");

	r = sd_bus_message_new_method_call(bus, out, PEVD_BUS_NAME, PEVD_BUS_PATH,
					   PEVD_BUS_INTERFACE, method);
	if (r >= 0 && options)
		r = append_options(*out, options);

	return r < 0 ? log_error_errno(r, "Cannot make a request of these arguments") : 0;
}

int client_call(const char *method, const ClientOptions *options, sd_bus_message **reply)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = new_call(method, options, &call);

	if (r < 0)
		return r;

	r = sd_bus_call(bus, call, TIMEOUT_USEC, &error, reply);
	return r < 0 ? report(&error, r) : 0;
}

int client_report_record(const BootCause *causes, size_t n)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = sd_bus_message_new_method_call(bus, &call, PEVD_BUS_NAME, PEVD_BUS_PATH,
					       PEVD_RECORDER_INTERFACE, "Recorded");

	if (r >= 0)
		r = sd_bus_message_open_container(call, SD_BUS_TYPE_ARRAY, &PEVD_CAUSES_TYPE[1]);
	for (const BootCause *c = causes; c < causes + n && r >= 0; c++)
		r = sd_bus_message_append(call, &PEVD_CAUSES_TYPE[1], c->name, c->unit ?: "",
					  c->text, c->time, known(c->saving) ? c->saving : -1);
	if (r >= 0)
		r = sd_bus_message_close_container(call);
	if (r >= 0)
		r = sd_bus_call(bus, call, TIMEOUT_USEC, &error, NULL);

	return r < 0 ? report(&error, r) : 0;
}

int client_probe(sd_bus_message **reply)
{
	for (uint64_t end = clock_now(CLOCK_MONOTONIC) + PROBE_PATIENCE_NS;; usleep(RETRY_USEC)) {
		CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
		CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
		int r = new_call("Snapshot", NULL, &call);

		if (r < 0)
			return r;

		sd_bus_message_set_auto_start(call, false);
		r = sd_bus_call(bus, call, PROBE_TIMEOUT_USEC, &error, reply);
		if (r >= 0)
			return 0;
		if (r == -EACCES || clock_now(CLOCK_MONOTONIC) >= end)
			return report(&error, r);
	}
}
