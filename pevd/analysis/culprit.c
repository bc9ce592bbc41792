/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/culprit.h"

Culprit culprit_copy(Arena *arena, Culprit culprit)
{
	culprit.name = arena_copy(arena, culprit.name);
	culprit.cause_kind = arena_copy(arena, culprit.cause_kind);
	culprit.unit = arena_copy(arena, culprit.unit);
	culprit.text = arena_copy(arena, culprit.text);
	return culprit;
}

const char *culprit_metric(const Culprit *culprit)
{
	static const char *const names[][2] = {
		[OWNER_INITCALL] = { "initcall_time", "initcall_cpu_time" },
		[OWNER_MODULE] = { "module_time", "module_cpu_time" },
		[OWNER_UNIT] = { "unit_time", "unit_cpu_time" },
		[OWNER_PHASE] = { "phase_time", "phase_cpu_time" },
		[OWNER_CAUSE] = { "cause_time", "cause_time" },
		[OWNER_COUNT] = { "count", "count" },
	};

	return names[culprit->kind][culprit->measure != MEASURE_TIME];
}

Culprit culprit_host(const Culprit *culprit)
{
	if (culprit->kind != OWNER_CAUSE)
		return *culprit;

	for (OwnerKind kind = OWNER_INITCALL; kind <= OWNER_MODULE; kind++)
		if (streq(culprit->cause_kind, owner_kind_name(kind)))
			return (Culprit){ kind, culprit->name, .phase = culprit->phase };

	return culprit->unit ? (Culprit){ OWNER_UNIT, culprit->unit, .phase = culprit->phase } :
			       *culprit;
}

int culprit_key(const Culprit *culprit, Pool *names, OwnerKey *out)
{
	bool is_cause = culprit->kind == OWNER_CAUSE;
	int name = pool_add(names, culprit->name);
	int cause_kind = is_cause ? pool_add(names, culprit->cause_kind) : 0;
	int unit = is_cause ? pool_add(names, culprit->unit ?: "") : 0;

	*out = (OwnerKey){ name, culprit->kind,
			   is_cause || culprit->kind == OWNER_UNIT ? culprit->phase : 0, cause_kind,
			   unit };
	return name < 0 || cause_kind < 0 || unit < 0 ? -ENOMEM : 0;
}
