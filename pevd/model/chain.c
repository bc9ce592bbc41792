/* SPDX-License-Identifier: GPL-2.0 */
#include "model/chain.h"

/* Of the two, the one that ended later within the span. A unit is on the chain only once. */
static int later(const Units *u, int best, int other, uint64_t from, uint64_t until)
{
	const UnitStart *unit = units_at(u, other);

	if (unit->critical || unit->start < from || unit->end == 0 || unit->end > until)
		return best;

	return best == CHAIN_NO_UNIT || unit->end > units_at(u, best)->end ? other : best;
}

static int latest(const Units *u, uint64_t from, uint64_t until)
{
	int best = CHAIN_NO_UNIT;

	for (uint32_t i = 0; i < pool_size(&u->names); i++)
		if (unit_takes_time(pool_get(&u->names, i)))
			best = later(u, best, (int)i, from, until);

	return best;
}

static int awaited_by(const Chain *chain, const Units *u, int id)
{
	uint64_t until = units_at(u, id)->start ?: chain->until;
	int best = CHAIN_NO_UNIT;

	if (id == chain->gate)
		return latest(u, chain->from, until);

	for (size_t i = 0; i < chain->n_orders; i++)
		if (chain->orders[i].second == id)
			best = later(u, best, chain->orders[i].first, chain->from, until);

	return best;
}

void chain_mark(const Chain *chain, Units *units)
{
	int id = chain->goal;

	for (uint32_t i = 0; i < pool_size(&units->names); i++)
		units_at(units, i)->critical = false;

	if (id == CHAIN_NO_UNIT)
		id = latest(units, chain->from, chain->until);
	for (; id != CHAIN_NO_UNIT; id = awaited_by(chain, units, id))
		units_at(units, id)->critical = true;
}
