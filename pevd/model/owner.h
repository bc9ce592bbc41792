/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* What can be to blame for a boot's time. */
typedef enum OwnerKind {
	OWNER_INITCALL, /* built in */
	OWNER_MODULE,
	OWNER_UNIT, /* in one phase */
	OWNER_PHASE,
	OWNER_CAUSE, /* a BootCause, whose time is how long it was asleep */
	OWNER_COUNT, /* an event's, which only a budget judges */
} OwnerKind;

static inline const char *owner_kind_name(OwnerKind kind)
{
	static const char *const names[] = {
		"initcall", "module", "unit", "phase", "cause", "count"
	};

	return names[kind];
}

typedef enum Measure {
	MEASURE_TIME, /* from its start to its end */
	MEASURE_RUNNING,
	MEASURE_WAITING, /* for a CPU */
	N_MEASURES,
} Measure;
