/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus.h"

#include <sys/epoll.h>

#include "base/log.h"
#include "daemon/announce.h"
#include "daemon/boot.h"
#include "daemon/bus-backlog.h"
#include "daemon/bus-object.h"
#include "daemon/bus-values.h"
#include "daemon/drain.h"
#include "system/bus-names.h"
#include "system/cpus.h"

#define SYSTEM_BUS_ADDRESS "unix:path=/run/dbus/system_bus_socket"
#define RECONNECT_USEC (250 * USEC_PER_MSEC)
#define RETRY_USEC (30 * USEC_PER_SEC)

/* Replies to RequestName. */
#define NAME_PRIMARY_OWNER 1
#define NAME_ALREADY_OWNER 4

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata);

static void disconnect(Manager *m)
{
	boot_watch_stop(&m->boot_watch);
	m->bus = sd_bus_close_unref(m->bus);
	m->has_name = false;
}

static int on_disconnected(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	Manager *m = userdata;

	m->has_name = false;
	return manager_set_timer(m, &m->bus_timer, RECONNECT_USEC, on_timer);
}

static int on_name(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	Manager *m = userdata;
	uint32_t result = 0;

	if (!error)
		(void)sd_bus_message_read(reply, "u", &result);

	if (result != NAME_PRIMARY_OWNER && result != NAME_ALREADY_OWNER) {
		log_warning("Cannot take the name " PEVD_BUS_NAME ": %s",
			    error ? error->message ?: error->name : "it has another owner");
		return manager_set_timer(m, &m->bus_timer, RETRY_USEC, on_timer);
	}

	m->has_name = true;
	if (m->collector)
		announce(m, false);
	return 0;
}

/* Only now, for a call's timeout would run while there is no bus yet. */
static int on_connected(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	Manager *m = userdata;
	/* A bus that had stopped reading may not have noticed the end of our last connection. */
	int r = sd_bus_request_name_async(
		m->bus, NULL, PEVD_BUS_NAME,
		SD_BUS_NAME_ALLOW_REPLACEMENT | SD_BUS_NAME_REPLACE_EXISTING, on_name, m);

	if (r >= 0)
		r = boot_connect(m);
	if (r >= 0)
		return 0;

	log_warning_errno(r, "Cannot call the bus");
	return manager_set_timer(m, &m->bus_timer, RETRY_USEC, on_timer);
}

static int watch_local(Manager *m, const char *member, sd_bus_message_handler_t handler)
{
	return sd_bus_match_signal_async(m->bus, NULL, "org.freedesktop.DBus.Local", NULL,
					 "org.freedesktop.DBus.Local", member, handler, NULL, m);
}

static int connect_bus(Manager *m)
{
	int r = sd_bus_new(&m->bus);

	if (r >= 0)
		r = sd_bus_set_address(m->bus, SYSTEM_BUS_ADDRESS);
	if (r >= 0)
		r = sd_bus_set_bus_client(m->bus, true);
	if (r >= 0)
		r = sd_bus_set_watch_bind(m->bus, true);
	if (r >= 0)
		r = sd_bus_set_connected_signal(m->bus, true);
	if (r >= 0)
		r = sd_bus_start(m->bus);
	if (r >= 0)
		r = sd_bus_attach_event(m->bus, m->loop, SD_EVENT_PRIORITY_NORMAL);
	/* That would wait for the bus, before the last drain. */
	if (r >= 0)
		r = sd_bus_set_close_on_exit(m->bus, false);
	if (r >= 0)
		r = backlog_watch(m->bus);
	if (r >= 0)
		r = sd_bus_add_object_vtable(m->bus, NULL, PEVD_BUS_PATH, PEVD_BUS_INTERFACE,
					     bus_object_vtable, m);
	if (r >= 0)
		r = watch_local(m, "Connected", on_connected);
	if (r >= 0)
		r = watch_local(m, "Disconnected", on_disconnected);

	return r;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Manager *m = userdata;
	int r;

	disconnect(m);
	r = connect_bus(m);
	if (r >= 0)
		return 0;

	log_warning_errno(r, "Cannot connect to the system bus");
	return manager_set_timer(m, &m->bus_timer, RETRY_USEC, on_timer);
}

static int on_cpus(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	Manager *m = userdata;
	Values v = {};

	cpus_watch_flush(fd);
	/* This opens pevd's own events on a CPU that has come up. */
	if (m->collector && ledger_size(&m->sources->own->ledger) > 0)
		(void)drain_now(m);
	if (!m->has_name)
		return 0;

	v.error = sd_bus_message_new_signal(m->bus, &v.message, PEVD_BUS_PATH, PEVD_BUS_INTERFACE,
					    "CpusChanged");
	values_add_online_cpus(&v);
	(void)values_send(&v);
	return 0;
}

static int watch_cpus(Manager *m)
{
	CLEANUP(closep) int fd = cpus_watch();
	int r = fd < 0 ? fd : sd_event_add_io(m->loop, &m->cpu_source, fd, EPOLLIN, on_cpus, m);

	if (r < 0)
		return r;

	fd = -1;
	return sd_event_source_set_io_fd_own(m->cpu_source, true);
}

int bus_start(Manager *m)
{
	int r = watch_cpus(m);

	if (r < 0)
		log_warning_errno(r,
				  "Cannot watch the CPUs, so there will be no CpusChanged signal");

	return on_timer(NULL, 0, m);
}

void bus_stop(Manager *m)
{
	disconnect(m);
	sd_event_source_disable_unref(m->bus_timer);
	sd_event_source_disable_unref(m->cpu_source);
}
