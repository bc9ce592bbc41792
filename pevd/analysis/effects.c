/* SPDX-License-Identifier: GPL-2.0 */

/*
 * One change makes many things slower: the unit that loads a slow module, those that wait for it or for
 * its CPU, the services that work for it, and the phase. An effect is not dropped, but is listed
 * under its origin.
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

static bool explains(const Leads *l, const Lead *origin, const Lead *effect)
{
	const Owner *a = owner_of(l, origin), *b = owner_of(l, effect);
	bool large_enough = effect->size <= 2 * origin->size + effect->noise;

	if (b->key.kind != OWNER_UNIT && b->key.kind != OWNER_MODULE)
		return false;
	if (a->key.kind == OWNER_MODULE && b->key.kind == OWNER_UNIT && a->loader == b->key.name &&
	    a->phase == b->phase)
		return large_enough;
	if (a->start >= b->end || b->start >= a->end || effect->on_timer)
		return false;
	if (!acts(effect))
		return large_enough;

	/* Sharing caches and cores with more work makes the same work take a little longer. */
	return effect->size <=
	       origin->size / (works_for_others(metrics_name(l->metrics, effect->owner)) ? 1 : 4);
}

/* The likelier origins first. Among those that wait, the first to end held up the others. */
static int compare_origins(const void *left, const void *right, void *userdata)
{
	const Lead *a = *(Lead *const *)left, *b = *(Lead *const *)right;
	const Owner *x = owner_of(userdata, a), *y = owner_of(userdata, b);

	return COMPARE(x->key.kind, y->key.kind)	       ?:
		       COMPARE(acts(b), acts(a))	       ?:
		       (acts(a) ? 0 : COMPARE(x->end, y->end)) ?:
								 COMPARE(b->size, a->size);
}

/* The leads are by size, so the first in the phase is the largest. */
static void link_phase(Leads *l, Lead *total, Lead **general)
{
	Phase phase = owner_of(l, total)->phase;
	double pace = leads_pace(l, phase), explained = 0;
	Lead *largest = NULL;

	for (Lead *part = l->items; part < l->items + l->n; part++) {
		if (is_phase(l, part) || owner_of(l, part)->phase != phase)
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

	for (size_t i = 0; i < l->n; i++)
		order[i] = &l->items[i];
	qsort_r(order, l->n, sizeof(*order), compare_origins, l);

	for (size_t i = 0; i < l->n; i++)
		for (size_t k = 0; k < i && !order[i]->origin && !order[i]->unfinished; k++)
			if (!order[k]->origin && explains(l, order[k], order[i]))
				order[i]->origin = order[k];

	for (size_t i = 0; i < l->n; i++)
		if (is_phase(l, &l->items[i]))
			link_phase(l, &l->items[i], &general);

	return 0;
}
