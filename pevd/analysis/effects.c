/* SPDX-License-Identifier: GPL-2.0 */

/*
 * One change makes many things slower: the unit that loads a slow module, those that wait for it or for
 * its CPU, the services that work for it, and the phase. An effect is not dropped, but is listed
 * under its origin.
 *
 * A cause is the same rise seen more closely, and so is listed under the unit, initcall or module
 * that has it. It is a finding only if none of those has stood out.
 */

#include "analysis/leads.h"

#include <math.h>

/* From this pace on, everything counts as slower. */
#define GENERAL_PACE 1.05

static const Owner *owner_of(const Leads *l, const Lead *lead)
{
	return metrics_owner(l->metrics, lead->owner);
}

static bool is_phase(const Leads *l, const Lead *lead)
{
	return owner_of(l, lead)->key.kind == OWNER_PHASE;
}

/* It does not merely wait for something else. */
static bool acts(const Lead *lead)
{
	return lead->activity == ACTIVITY_RAN || lead->on_timer;
}

static bool works_for_others(const char *unit)
{
	static const char *const units[] = {
		"init.scope",	"systemd-journald.service", "systemd-udevd.service",
		"dbus.service", "dbus-broker.service",	    "pevd.service",
	};

	for (size_t i = 0; i < ELEMENTSOF(units); i++)
		if (streq(unit, units[i]))
			return true;

	return false;
}

static bool overlap(const Owner *a, const Owner *b)
{
	return a->start < b->end && b->start < a->end;
}

/* Whether the cause is in that owner, or in a module that its unit has loaded. */
static bool is_part_of(const Leads *l, const Lead *cause, const Lead *lead)
{
	const Owner *a = owner_of(l, cause), *b = owner_of(l, lead);

	if (a->host == (int32_t)lead->owner)
		return true;
	if (!metrics_culprit(l->metrics, cause->owner, MEASURE_TIME).unit)
		return false;
	if (b->key.kind == OWNER_UNIT)
		return a->key.unit == b->key.name && (a->phase == b->phase || overlap(a, b));

	return b->key.kind == OWNER_MODULE && a->key.unit == b->loader && a->phase == b->phase;
}

/* A driver or a device does not say who waited for it, so the size of the rise has to. */
static bool was_waited_for_by(const Leads *l, const Lead *cause, const Lead *lead)
{
	const Owner *a = owner_of(l, cause), *b = owner_of(l, lead);

	return a->host < 0 && b->key.kind <= OWNER_UNIT && lead->activity != ACTIVITY_RAN &&
	       overlap(a, b) && cause->size <= 2 * lead->size + lead->noise;
}

/* Two causes in one unit are one finding, and so is one device in two phases. */
static bool are_kin(const Owner *a, const Owner *b)
{
	return (a->host >= 0 && a->host == b->host) ||
	       (a->key.name == b->key.name && a->key.cause_kind == b->key.cause_kind &&
		a->host < 0 && b->host < 0);
}

/* The leads are by size. */
static void place_cause(Leads *l, Lead *cause)
{
	Lead *closest = NULL;

	for (Lead *lead = l->items; lead < l->items + l->n; lead++) {
		if (is_part_of(l, cause, lead)) {
			lead->has_cause = true;
			cause->origin = lead;
			return;
		}
		if (was_waited_for_by(l, cause, lead) &&
		    (!closest ||
		     fabs(lead->size - cause->size) < fabs(closest->size - cause->size)))
			closest = lead;
	}

	cause->origin = closest;
	for (Lead *lead = l->items; lead < cause && !cause->origin; lead++)
		if (lead_is_cause(l, lead) && !lead->origin &&
		    are_kin(owner_of(l, lead), owner_of(l, cause)))
			cause->origin = lead;
}

static bool explains(const Leads *l, const Lead *origin, const Lead *effect)
{
	const Owner *a = owner_of(l, origin), *b = owner_of(l, effect);
	bool large_enough = effect->size <= 2 * origin->size + effect->noise;

	if (b->key.kind != OWNER_UNIT && b->key.kind != OWNER_MODULE)
		return false;
	if (a->key.kind == OWNER_MODULE && b->key.kind == OWNER_UNIT && a->loader == b->key.name &&
	    a->phase == b->phase)
		return large_enough;
	if (!overlap(a, b) || effect->on_timer)
		return false;
	if (a->key.kind == OWNER_CAUSE &&
	    (b->key.kind != OWNER_UNIT || effect->has_cause || acts(effect)))
		return false;
	if (!acts(effect))
		return large_enough;

	/* Sharing caches and cores with more work makes the same work take a little longer. */
	return effect->size <=
	       origin->size / (works_for_others(metrics_name(l->metrics, effect->owner)) ? 1 : 4);
}

/* A cause has slept of its own accord, and so comes before the units that may have waited for it. */
static int rank_of(const Owner *owner)
{
	return owner->key.kind == OWNER_CAUSE ? 2 * OWNER_UNIT - 1 : 2 * owner->key.kind;
}

/* The likelier origins first. Among those that wait, the first to end held up the others. */
static int compare_origins(const void *left, const void *right, void *userdata)
{
	const Lead *a = *(Lead *const *)left, *b = *(Lead *const *)right;
	const Owner *x = owner_of(userdata, a), *y = owner_of(userdata, b);
	int order = COMPARE(rank_of(x), rank_of(y)) ?: COMPARE(acts(b), acts(a));

	return order ?: (acts(a) ? 0 : COMPARE(x->end, y->end)) ?: COMPARE(b->size, a->size);
}

/* The leads are by size, so the first in the phase is the largest. */
static void link_phase(Leads *l, Lead *total, Lead **general)
{
	Phase phase = owner_of(l, total)->phase;
	double pace = leads_pace(l, phase), explained = 0;
	Lead *largest = NULL;

	for (Lead *part = l->items; part < l->items + l->n; part++) {
		if (is_phase(l, part) || owner_of(l, part)->phase != phase ||
		    (lead_is_cause(l, part) && part->origin))
			continue;

		largest = largest ?: part->origin ?: part;
		explained += part->size;
	}

	if (largest && (explained >= total->size / 2 || total->size - explained <= total->noise)) {
		total->origin = largest;
		return;
	}

	total->is_general =
		pace >= GENERAL_PACE &&
		(pace - 1) * metrics_baseline(l->metrics, total->owner, total->measure) >=
			(total->size - explained) / 2;
	if (total->is_general) {
		total->origin = *general;
		*general = *general ?: total;
	}
}

int leads_link(Leads *l)
{
	CLEANUP(freep) Lead **order = calloc(l->n + 1, sizeof(*order));
	Lead *general = NULL;

	if (!order)
		return -ENOMEM;

	for (size_t i = 0; i < l->n; i++) {
		order[i] = &l->items[i];
		if (lead_is_cause(l, order[i]))
			place_cause(l, order[i]);
	}
	qsort_r(order, l->n, sizeof(*order), compare_origins, l);

	for (size_t i = 0; i < l->n; i++)
		for (size_t k = 0; k < i && !order[i]->origin && !order[i]->unfinished; k++)
			if (!order[k]->origin && explains(l, order[k], order[i]))
				order[i]->origin = order[k];

	/* What a cause was put under may have turned out to be an effect. */
	for (Lead *lead = l->items; lead < l->items + l->n; lead++)
		if (lead->origin && lead->origin->origin)
			lead->origin = lead->origin->origin;

	for (size_t i = 0; i < l->n; i++)
		if (is_phase(l, &l->items[i]))
			link_phase(l, &l->items[i], &general);

	return 0;
}
