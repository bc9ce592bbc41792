/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus.h"

#include "base/log.h"
#include "daemon/bus-backlog.h"
#include "daemon/timer.h"
#include "system/bus-names.h"

#define SYSTEM_BUS_ADDRESS "unix:path=/run/dbus/system_bus_socket"
#define RECONNECT_USEC (250 * USEC_PER_MSEC)
#define RETRY_USEC (30 * USEC_PER_SEC)

/* Replies to RequestName. */
#define NAME_PRIMARY_OWNER 1
#define NAME_ALREADY_OWNER 4

struct Bus {
	sd_event *loop;
	BusObject *object;
	Announcer *announcer;
	Boot *boot;

	sd_bus *bus;
	sd_event_source *timer;
};

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata);

static void disconnect(Bus *b)
{
	boot_disconnect(b->boot);
	announcer_set_bus(b->announcer, NULL);
	b->bus = sd_bus_close_unref(b->bus);
}

static int on_disconnected(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	Bus *b = userdata;

	announcer_set_bus(b->announcer, NULL);
	return timer_set(b->loop, &b->timer, RECONNECT_USEC, on_timer, b);
}

static int on_name(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	Bus *b = userdata;
	uint32_t result = 0;

	if (!error)
		(void)sd_bus_message_read(reply, "u", &result);

	if (result != NAME_PRIMARY_OWNER && result != NAME_ALREADY_OWNER) {
		log_warning("Cannot take the name " PEVD_BUS_NAME ": %s",
			    error ? error->message ?: error->name : "it has another owner");
		return timer_set(b->loop, &b->timer, RETRY_USEC, on_timer, b);
	}

	announcer_set_bus(b->announcer, b->bus);
	return 0;
}

/* Only now, for a call's timeout would run while there is no bus yet. */
static int on_connected(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	Bus *b = userdata;
	/* A bus that had stopped reading may not have noticed the end of our last connection. */
	int r = sd_bus_request_name_async(
		b->bus, NULL, PEVD_BUS_NAME,
		SD_BUS_NAME_ALLOW_REPLACEMENT | SD_BUS_NAME_REPLACE_EXISTING, on_name, b);

	if (r >= 0)
		r = boot_connect(b->boot, b->bus);
	if (r >= 0)
		return 0;

	log_warning_errno(r, "Cannot call the bus");
	return timer_set(b->loop, &b->timer, RETRY_USEC, on_timer, b);
}

static int watch_local(Bus *b, const char *member, sd_bus_message_handler_t handler)
{
	return sd_bus_match_signal_async(b->bus, NULL, "org.freedesktop.DBus.Local", NULL,
					 "org.freedesktop.DBus.Local", member, handler, NULL, b);
}

static int connect_bus(Bus *b)
{
	int r = sd_bus_new(&b->bus);

	if (r >= 0)
		r = sd_bus_set_address(b->bus, SYSTEM_BUS_ADDRESS);
	if (r >= 0)
		r = sd_bus_set_bus_client(b->bus, true);
	if (r >= 0)
		r = sd_bus_set_watch_bind(b->bus, true);
	if (r >= 0)
		r = sd_bus_set_connected_signal(b->bus, true);
	if (r >= 0)
		r = sd_bus_start(b->bus);
	if (r >= 0)
		r = sd_bus_attach_event(b->bus, b->loop, SD_EVENT_PRIORITY_NORMAL);
	/* That would wait for the bus, before the last drain. */
	if (r >= 0)
		r = sd_bus_set_close_on_exit(b->bus, false);
	if (r >= 0)
		r = backlog_watch(b->bus);
	if (r >= 0)
		r = bus_object_serve(b->object, b->bus);
	if (r >= 0)
		r = watch_local(b, "Connected", on_connected);
	if (r >= 0)
		r = watch_local(b, "Disconnected", on_disconnected);

	return r;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Bus *b = userdata;
	int r;

	disconnect(b);
	r = connect_bus(b);
	if (r >= 0)
		return 0;

	log_warning_errno(r, "Cannot connect to the system bus");
	return timer_set(b->loop, &b->timer, RETRY_USEC, on_timer, b);
}

int bus_new(sd_event *loop, BusObject *object, Announcer *announcer, Boot *boot, Bus **out)
{
	CLEANUP(bus_freep) Bus *b = malloc(sizeof(*b));
	int r;

	if (!b)
		return -ENOMEM;

	*b = (Bus){ .loop = loop, .object = object, .announcer = announcer, .boot = boot };
	r = on_timer(NULL, 0, b);
	if (r < 0)
		return r;

	*out = TAKE_PTR(b);
	return 0;
}

Bus *bus_free(Bus *b)
{
	if (!b)
		return NULL;

	disconnect(b);
	sd_event_source_disable_unref(b->timer);
	free(b);
	return NULL;
}
