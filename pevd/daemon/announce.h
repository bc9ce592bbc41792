/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"
#include "kernel/decoder.h"

/*
 * Tells the journal and the bus of rare events and of losses. How far each has been told is part
 * of the state, so what happened while journald, the bus or pevd was away is told once they are
 * back. A burst becomes a few lines and one with its total.
 */

int announce_start(Manager *m);
void announce_stop(Manager *m);

/* After each drain, and when the bus has appeared. */
void announce(Manager *m, bool drained);

/* NULL if the event's format cannot be had, which decoder_walk() accepts. */
const Decoder *announce_decoder(Manager *m, const PmuEvent *event);
