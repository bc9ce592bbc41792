/* SPDX-License-Identifier: GPL-2.0 */
#include "system/client.h"

#include <poll.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "system/bus-names.h"
#include "system/peer.h"
#include "system/systemd.h"

/* As long as pevd lets an export take. */
#define TIMEOUT_USEC (600 * USEC_PER_SEC)

/* Well within a minute's timer, so that a daemon that hangs is soon reported as down. */
#define PROBE_TIMEOUT_USEC (15 * USEC_PER_SEC)
/* Long enough for a restart. */
#define PROBE_PATIENCE_NS (3 * NSEC_PER_SEC)
#define START_PATIENCE_NS (10 * NSEC_PER_SEC)

#define RETRY_USEC (100 * USEC_PER_MSEC)

/* One connection for all calls. */
static sd_bus *bus;

static int log_no_answer(int error, const char *reason)
{
	return log_error(error, "pevd does not answer: %s. %s", reason,
			 sd_booted() > 0 ? "See systemctl status pevd." : "See dmesg.");
}

static int report(const sd_bus_error *error, int r)
{
	if (sd_bus_error_has_name(error, SD_BUS_ERROR_ACCESS_DENIED))
		return log_error(
			r,
			"Access denied. Only root may ask pevd, unless the bus policy grants a group.");
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_SERVICE_UNKNOWN,
				   SD_BUS_ERROR_NAME_HAS_NO_OWNER, SD_BUS_ERROR_NO_REPLY,
				   SD_BUS_ERROR_DISCONNECTED, SD_BUS_ERROR_TIMEOUT,
				   "org.freedesktop.DBus.Error.TimedOut") ||
	    (error->name && startswith(error->name, SYSTEMD ".")))
		return log_no_answer(r, error->message);

	return log_error(r, "%s", error->message ?: strerror(-r));
}

/* A pevd that cannot write to its folder has no socket there. This does not start a stopped one. */
static bool connect_if_on_bus(void)
{
	if (peer_connect_system_bus(&bus) == 0 &&
	    sd_bus_get_name_creds(bus, PEVD_BUS_NAME, 0, NULL) < 0)
		client_disconnect();

	return bus;
}

/* Logs nothing. */
static int connect_private(uint64_t patience_ns)
{
	uint64_t end = clock_now(CLOCK_MONOTONIC) + patience_ns;
	int r;

	while ((r = peer_connect(PEVD_PRIVATE_SOCKET, &bus)) < 0 &&
	       clock_now(CLOCK_MONOTONIC) < end)
		usleep(RETRY_USEC);

	return r;
}

static int log_not_running(int error)
{
	return log_no_answer(error, error == -ENOENT || error == -ECONNREFUSED ?
					    "it is not running" :
					    strerror(-error));
}

/* As the bus would. The mode "fail" replaces no job, so it cannot cancel a shutdown. */
static int start_and_connect(void)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_close_unrefp) sd_bus *systemd = NULL;
	bool has_systemd = systemd_connect(&systemd) == 0;
	int r = has_systemd ? sd_bus_call_method(systemd, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
						 "StartUnit", &error, NULL, "ss", "pevd.service",
						 "fail") :
			      0;

	if (r < 0)
		return report(&error, r);

	r = connect_private(has_systemd ? START_PATIENCE_NS : 0);
	return r < 0 ? log_not_running(r) : 0;
}

/* A private connection ends when pevd is restarted. */
static bool is_connected(void)
{
	struct pollfd peer = { .fd = bus ? sd_bus_get_fd(bus) : -1 };

	if (peer.fd < 0 || poll(&peer, 1, 0) > 0)
		client_disconnect();

	return bus;
}

static int connect_any(bool may_start)
{
	int r;

	if (is_connected() || (geteuid() == 0 && connect_private(0) == 0))
		return 0;

	r = peer_connect_system_bus(&bus);
	if (r == 0)
		return 0;
	if (geteuid() != 0)
		return log_error(
			r,
			"Cannot connect to the system bus: %s. Only root can ask pevd without it.",
			strerror(-r));
	if (may_start)
		return start_and_connect();

	r = connect_private(PROBE_PATIENCE_NS);
	return r < 0 ? log_not_running(r) : 0;
}

void client_await_daemon(uint64_t patience_ns)
{
	(void)connect_private(patience_ns);
	client_disconnect();
}

int client_connect(void)
{
	return connect_any(true);
}

int client_connect_private(uint64_t patience_ns)
{
	int r = geteuid() != 0 || is_connected() ? 0 : connect_private(patience_ns);

	return r < 0 && !connect_if_on_bus() ? log_not_running(r) : 0;
}

void client_disconnect(void)
{
	bus = sd_bus_close_unref(bus);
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
	int r = sd_bus_message_new_method_call(bus, out, PEVD_BUS_NAME, PEVD_BUS_PATH,
					       PEVD_BUS_INTERFACE, method);

	if (r >= 0 && options)
		r = append_options(*out, options);

	return r < 0 ? log_error_errno(r, "Cannot make a request of these arguments") : 0;
}

int client_call(const char *method, const ClientOptions *options, sd_bus_message **reply)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *call = NULL;
	int r = client_connect() ?: new_call(method, options, &call);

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
		int r = connect_any(false) ?: new_call("Snapshot", NULL, &call);

		if (r < 0)
			return r;
		if (peer_await(bus, PROBE_TIMEOUT_USEC * 1000) == -ETIMEDOUT)
			return log_no_answer(-ETIMEDOUT, strerror(ETIMEDOUT));

		sd_bus_message_set_auto_start(call, false);
		r = sd_bus_call(bus, call, PROBE_TIMEOUT_USEC, &error, reply);
		if (r >= 0)
			return 0;
		if (r == -EACCES || clock_now(CLOCK_MONOTONIC) >= end)
			return report(&error, r);
	}
}
