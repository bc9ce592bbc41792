/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/state.h"
#include "fuzz.h"

/* For the machine of the fixtures, with the table of events in "events.bin". */
#define N_CPUS 2
State *fuzz_state_new(void);

/* All that the daemon takes for granted of a state, however that came about. It folds it. */
void require_sound(State *state);
