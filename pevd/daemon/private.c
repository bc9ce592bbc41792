/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/private.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/log.h"
#include "daemon/bus-backlog.h"
#include "system/bus-names.h"

struct Private {
	sd_id128_t server_id;
	BusObject *object;
	sd_event_source *listener;
	sd_bus *peers[256];
};

/* A place for one more connection, or NULL. */
static sd_bus **free_slot(Private *p)
{
	for (sd_bus **slot = p->peers; slot < p->peers + ELEMENTSOF(p->peers); slot++) {
		if (*slot && sd_bus_is_open(*slot) <= 0)
			*slot = sd_bus_close_unref(*slot);
		if (!*slot)
			return slot;
	}

	return NULL;
}

static int serve(Private *p, int *fd, sd_bus **out)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	int r = sd_bus_new(&bus);

	if (r >= 0)
		r = sd_bus_set_fd(bus, *fd, *fd);
	if (r < 0)
		return r;
	*fd = -1;

	r = sd_bus_set_server(bus, true, p->server_id);
	if (r >= 0)
		r = bus_object_serve(p->object, bus);
	if (r >= 0)
		r = bus_object_serve_recorder(p->object, bus);
	if (r >= 0)
		r = sd_bus_start(bus);
	if (r >= 0)
		r = sd_bus_attach_event(bus, sd_event_source_get_event(p->listener),
					SD_EVENT_PRIORITY_NORMAL);
	/* That would wait for the client to read. */
	if (r >= 0)
		r = sd_bus_set_close_on_exit(bus, false);
	if (r >= 0)
		r = backlog_watch(bus);
	if (r >= 0)
		*out = TAKE_PTR(bus);
	return r;
}

static int on_connection(sd_event_source *source, int listener, uint32_t events, void *userdata)
{
	CLEANUP(closep) int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	sd_bus **slot = free_slot(userdata);
	int r = fd < 0 ? 0 : slot ? serve(userdata, &fd, slot) : -EUSERS;

	if (r < 0)
		log_warning_errno(r, "Cannot serve a private connection");
	return 0;
}

static int start_listening(Private *p, sd_event *loop)
{
	static const struct sockaddr_un address = { AF_UNIX, PEVD_PRIVATE_SOCKET };
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	int r;

	/* The folder's mode is what keeps other users out. */
	if (unlink(address.sun_path) < 0 && errno != ENOENT)
		return negative_errno();
	if (fd < 0 || bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0 ||
	    listen(fd, ELEMENTSOF(p->peers)) < 0)
		return negative_errno();

	r = sd_event_add_io(loop, &p->listener, fd, EPOLLIN, on_connection, p);
	if (r < 0)
		return r;

	fd = -1;
	return sd_event_source_set_io_fd_own(p->listener, true);
}

int private_new(sd_event *loop, sd_id128_t server_id, BusObject *object, Private **out)
{
	CLEANUP(private_freep) Private *p = malloc(sizeof(*p));
	int r;

	if (!p)
		return -ENOMEM;

	*p = (Private){ .server_id = server_id, .object = object };
	r = start_listening(p, loop);
	if (r < 0)
		return r;

	*out = TAKE_PTR(p);
	return 0;
}

Private *private_free(Private *p)
{
	if (!p)
		return NULL;

	for (size_t i = 0; i < ELEMENTSOF(p->peers); i++)
		sd_bus_close_unref(p->peers[i]);
	sd_event_source_disable_unref(p->listener);
	free(p);
	return NULL;
}
