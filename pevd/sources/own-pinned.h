/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "sources/own.h"

/* For own.c: the events whose samples the pinned sampler takes. */

/* Takes over what an earlier process has left, and ends what the ledger does not have. */
void pinned_adopt(Own *o);
/* Loads the programs, if that has not been tried. */
void pinned_prepare(Own *o);
/* Decides on the event's carrier. Returns whether its samples have gone on from before. */
bool pinned_start(Own *o, uint32_t position);

/* Brings the ledger's counts up to date. The counters must have been read just before. */
int pinned_read(Own *o);
/* Gives each event with hz= the rate that is due. */
void pinned_set_rates(Own *o);

/* Opens it on the CPU, in place of what ran there, and lists any gap in between. */
int pinned_open(Own *o, PerfCpu *c, uint32_t position);

/* Opens again those that should have a limit and have none, or the reverse. */
void pinned_renew_clocks(Own *o, PerfCpu *c);

/* Moves throttlings to the ledger, new cgroups to `records`, and programs' paths to `execs`. */
void pinned_take_notes(Own *o);
/* After each try to save the ledger. */
void pinned_release(Own *o);
