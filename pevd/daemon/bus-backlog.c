/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus-backlog.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/log.h"

/* In messages, beyond what the socket holds. A refusal is a small one. */
#define MAX_REPLIES 64
#define MAX_MESSAGES 2048
/* Less than the 25 s for which the bus's other clients wait. */
#define STALL_USEC (10 * USEC_PER_SEC)

typedef struct Backlog {
	sd_bus *bus; /* which owns this */
	sd_event_source *check; /* NULL once the connection has been ended */
	sd_event_source *timer; /* runs while the peer reads nothing of what waits */
	/* As of the last look: */
	uint64_t size; /* messages in the queue */
	int unread; /* bytes in the socket */
} Backlog;

static uint64_t size_of(sd_bus *bus)
{
	uint64_t size = 0;

	/* What waits for the bus to appear is not unread. */
	if (sd_bus_is_ready(bus) > 0)
		(void)sd_bus_get_n_queued_write(bus, &size);
	return size;
}

/* Returns whether the peer has read something since the last look. */
static bool look(Backlog *b)
{
	const Backlog before = *b;

	b->size = size_of(b->bus);
	if (sd_bus_is_ready(b->bus) <= 0 || ioctl(sd_bus_get_fd(b->bus), SIOCOUTQ, &b->unread) < 0)
		b->unread = 0;

	return b->size < before.size || b->unread < before.unread;
}

static void hang_up(Backlog *b)
{
	log_warning("%s not read pevd's last messages, so the connection is ended.",
		    sd_bus_is_server(b->bus) > 0 ? "A client has" : "The bus has");
	(void)shutdown(sd_bus_get_fd(b->bus), SHUT_RDWR);
	b->check = sd_event_source_disable_unref(b->check);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Backlog *b = userdata;

	b->timer = sd_event_source_disable_unref(b->timer);
	if (!look(b) && b->check)
		hang_up(b);
	return 0;
}

static void update(Backlog *b)
{
	if (look(b))
		b->timer = sd_event_source_disable_unref(b->timer);

	/* What the bus leaves in the socket holds up others. A client harms only itself by that. */
	if (b->size >= MAX_MESSAGES)
		hang_up(b);
	else if (!b->timer && (b->size > 0 || (b->unread > 0 && sd_bus_is_server(b->bus) <= 0)))
		(void)sd_event_add_time_relative(sd_bus_get_event(b->bus), &b->timer,
						 CLOCK_MONOTONIC, STALL_USEC, 0, on_timer, b);
}

static int on_message(sd_bus_message *message, void *userdata, sd_bus_error *error)
{
	Backlog *b = userdata;

	if (sd_bus_message_is_method_call(message, NULL, NULL) <= 0)
		return 0;
	if (b->check)
		update(b);
	if (b->size < MAX_REPLIES)
		return 0;

	return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
				"Too many of pevd's replies have not been read. Try again later.");
}

/* After each turn of the event loop. */
static int check(sd_event_source *source, void *userdata)
{
	Backlog *b = userdata;

	if (b->timer || size_of(b->bus) > 0)
		update(b);
	return 0;
}

static void backlog_free(void *userdata)
{
	Backlog *b = userdata;

	sd_event_source_disable_unref(b->check);
	sd_event_source_disable_unref(b->timer);
	free(b);
}

int backlog_watch(sd_bus *bus)
{
	CLEANUP(sd_bus_slot_unrefp) sd_bus_slot *slot = NULL;
	Backlog *b = calloc(1, sizeof(*b));
	int r = b ? sd_bus_add_filter(bus, &slot, on_message, b) : -ENOMEM;

	if (r < 0) {
		free(b);
		return r;
	}

	b->bus = bus;
	r = sd_bus_slot_set_destroy_callback(slot, backlog_free);
	if (r >= 0)
		r = sd_event_add_post(sd_bus_get_event(bus), &b->check, check, b);

	return r < 0 ? r : sd_bus_slot_set_floating(slot, true);
}
