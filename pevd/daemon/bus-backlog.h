/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

/*
 * sd-bus queues what a peer does not read, all but without limit. This bounds it: first calls are
 * refused, and then the connection is ended, as if by the peer. The peer can be the bus itself,
 * for dbus-daemon stops reading from us while too many of our replies wait for a client.
 *
 * The connection must be attached to its event loop. The watch ends when it is freed.
 */
int backlog_watch(sd_bus *bus);
