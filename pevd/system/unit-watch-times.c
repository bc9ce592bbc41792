/* SPDX-License-Identifier: GPL-2.0 */
/* Works out when a unit's start began and ended, from its properties. */
#include "system/unit-watch-parts.h"

uint64_t unit_state_end(const UnitState *state)
{
	const uint64_t *values = state->values;
	uint64_t end = values[values[ACTIVE_ENTER] >= values[INACTIVE_EXIT] ? ACTIVE_ENTER :
									      INACTIVE_ENTER];

	return end >= values[INACTIVE_EXIT] ? end : 0;
}

/*
 * To systemd, a service that waits to be restarted has begun to start. From version 254 on it does not
 * stamp the start anew when the wait is over. That wait can grow with each restart, have a random part,
 * or be cut short, so the first command tells best when it ended. A reload forgets the commands' times.
 */
uint64_t unit_state_start(const UnitState *state)
{
	const uint64_t *values = state->values;
	uint64_t start = values[INACTIVE_EXIT], end = unit_state_end(state);
	uint64_t first = values[EXEC_CONDITION] ?: values[EXEC_START_PRE] ?: values[EXEC_START];

	if (start == 0 || (end == 0 && values[SUB_STATE]))
		return 0;
	if (first > 1)
		return end == 0 || first <= end ? MAX(start, first) : start;
	if (values[RESTARTS] == 0)
		return start;
	if (values[RESTART_STEPS] > 0)
		return 0;

	return end != 0 && values[RESTART_DELAY] <= end - start ? start + values[RESTART_DELAY] :
								  start;
}

void unit_watch_update_start(UnitWatch *w, int id)
{
	const uint64_t *values = unit_watch_state(w, id)->values;
	uint64_t start = values[INACTIVE_EXIT], end = unit_state_end(unit_watch_state(w, id));

	/* Of a target and its like we first ask only the end. It will do until it is on the chain. */
	if (start == 0 && !unit_takes_time(unit_watch_name(w, id)))
		start = end;
	else if (streq(unit_watch_name(w, id), GATE_UNIT))
		start = values[MAIN_START] >= start && (end == 0 || values[MAIN_START] <= end) ?
				values[MAIN_START] :
				0;
	else
		start = unit_state_start(unit_watch_state(w, id));

	units_at(&w->units, id)->start = start * 1000;
	units_at(&w->units, id)->end = start != 0 ? end * 1000 : 0;
}
