/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/hotplug.h"

#include <sys/epoll.h>

#include "system/cpus.h"

struct Hotplug {
	const Core *core;
	Drain *drain;
	Announcer *announcer;
	int fd;
	sd_event_source *source;
};

static int on_change(sd_event_source *source, int fd, uint32_t events, void *userdata)
{
	Hotplug *h = userdata;

	cpus_watch_flush(fd);
	/* This opens pevd's own events on a CPU that has come up. */
	if (h->core->collector && ledger_size(&h->core->sources->own->ledger) > 0)
		(void)drain_now(h->drain);
	announcer_tell_cpus(h->announcer);
	return 0;
}

int hotplug_new(const Core *core, Drain *drain, Announcer *announcer, Hotplug **out)
{
	CLEANUP(hotplug_freep) Hotplug *h = malloc(sizeof(*h));
	int r;

	if (!h)
		return -ENOMEM;

	*h = (Hotplug){ .core = core, .drain = drain, .announcer = announcer, .fd = cpus_watch() };
	r = h->fd < 0 ? h->fd :
			sd_event_add_io(core->loop, &h->source, h->fd, EPOLLIN, on_change, h);
	if (r < 0)
		return r;

	*out = TAKE_PTR(h);
	return 0;
}

Hotplug *hotplug_free(Hotplug *h)
{
	if (!h)
		return NULL;

	sd_event_source_disable_unref(h->source);
	closep(&h->fd);
	free(h);
	return NULL;
}
