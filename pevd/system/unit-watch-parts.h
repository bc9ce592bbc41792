/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/unit-watch.h"

/* What unit-watch.c shares with unit-watch-times.c and unit-jobs.c. */

#define SWITCH_ROOT_UNIT "initrd-switch-root.service"

typedef enum Property {
	INACTIVE_EXIT,
	ACTIVE_ENTER,
	INACTIVE_ENTER,
	SUB_STATE,
	AFTER,
	MAIN_START,
	RESTARTS,
	RESTART_DELAY,
	RESTART_STEPS,
	EXEC_CONDITION, /* these three are in the order in which their commands run */
	EXEC_START_PRE,
	EXEC_START,
	CONDITION,
	N_PROPERTIES
} Property;

typedef struct UnitState {
	/*
	 * Times are in microseconds. SUB_STATE is 1 while a service waits out its RestartSec=. A list of
	 * commands has the start of its first, 1 if that is unknown, or 0 if it is empty.
	 */
	uint64_t values[N_PROPERTIES];
	uint32_t asked; /* a bit for each property */
	bool is_listed; /* by systemd, as loaded */
} UnitState;

static inline UnitState *unit_watch_state(const UnitWatch *w, int id)
{
	return (UnitState *)w->states.data + id;
}

static inline const char *unit_watch_name(const UnitWatch *w, int id)
{
	return pool_get(&w->units.names, id);
}

static inline bool unit_state_has_run(const UnitState *state)
{
	return state->values[INACTIVE_EXIT] || state->values[ACTIVE_ENTER] ||
	       state->values[CONDITION];
}

/* Of its last start, without the wait before a restart; 0 if that is unknown or yet to come. */
uint64_t unit_state_start(const UnitState *state);
/* Of its last start; 0 if it is still starting. */
uint64_t unit_state_end(const UnitState *state);
/* Gives the unit the times that its properties come to. */
void unit_watch_update_start(UnitWatch *w, int id);

/* Returns the unit's ID. */
int unit_watch_add(UnitWatch *w, const char *name);
/* It only queues the question. None is asked twice. */
void unit_watch_ask(UnitWatch *w, int id, Property property);
/* Returns 1 if there was a question to wait for. */
int unit_watch_await(UnitWatch *w);
