/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/core.h"
#include "kernel/decoder.h"

/*
 * Tells the journal and the bus of rare events and of losses. How far each has been told is part
 * of the state, so what happened while journald, the bus or pevd was away is told once they are
 * back. A burst becomes a few lines and one with its total.
 */
typedef struct Announcer Announcer;

int announcer_new(Core *core, Announcer **out);
Announcer *announcer_free(Announcer *a);

/* The connection on which pevd has its name, or NULL. It is borrowed. */
void announcer_set_bus(Announcer *a, sd_bus *bus);

/* After each drain. */
void announcer_run(Announcer *a);
/* Signals which CPUs are online. */
void announcer_tell_cpus(Announcer *a);

/* NULL if the event's format cannot be had, which decoder_walk() accepts. */
const Decoder *announcer_decoder(Announcer *a, const PmuEvent *event);
