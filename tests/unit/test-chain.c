// SPDX-License-Identifier: GPL-2.0
#include "harness.h"
#include "model/chain.h"

enum {
	OLD,
	QUICK,
	SLOW,
	TARGET,
	LATE,
	HUNG,
	APP,
	ASIDE,
	GATE,
	DEVICE
};

static const struct {
	const char *name;
	uint64_t start, end;
} starts[] = {
	[OLD] = { "old.socket", 5, 6 },	       [QUICK] = { "quick.service", 10, 20 },
	[SLOW] = { "slow.mount", 10, 50 },     [TARGET] = { "basic.target", 50, 50 },
	[LATE] = { "late.service", 10, 70 },   [HUNG] = { "hung.service", 10, 0 },
	[APP] = { "app.service", 60, 90 },     [ASIDE] = { "aside.service", 30, 80 },
	[GATE] = { "gate.service", 100, 110 }, [DEVICE] = { "dev-sdb.device", 95, 95 },
};

static const UnitOrder orders[] = {
	{ OLD, SLOW }, { QUICK, TARGET }, { SLOW, TARGET }, { TARGET, APP },
	{ LATE, APP }, { HUNG, APP },	  { QUICK, ASIDE }, { TARGET, GATE },
};

/* Each unit begins as critical, so that a mark which is left over shows. */
static void assert_chain(Chain chain, const char *expected)
{
	CLEANUP(buffer_clear) Buffer names = {};
	CLEANUP(units_clear) Units units = {};

	units_init(&units);
	for (size_t i = 0; i < ELEMENTSOF(starts); i++) {
		assert_int_equal(units_add(&units, starts[i].name), i);
		*units_at(&units, i) = (UnitStart){ starts[i].start, starts[i].end, true };
	}

	chain_mark(&chain, &units);
	buffer_printf(&names, "%s", "");
	for (size_t i = 0; i < ELEMENTSOF(starts); i++)
		if (units_at(&units, i)->critical)
			buffer_printf(&names, "%s ", starts[i].name);
	assert_string_equal((const char *)names.data, expected);
}

static Chain chain_to(int goal, int gate, uint64_t from, uint64_t until)
{
	return (Chain){ orders, ELEMENTSOF(orders), goal, gate, from, until };
}

TEST(a_unit_waited_for_the_last_of_its_orders_that_ended_before_it_started)
{
	assert_chain(chain_to(APP, CHAIN_NO_UNIT, 1, 200),
		     "old.socket slow.mount basic.target app.service ");
}

TEST(what_started_before_the_span_is_not_on_the_chain)
{
	assert_chain(chain_to(APP, CHAIN_NO_UNIT, 10, 200), "slow.mount basic.target app.service ");
	assert_chain(chain_to(CHAIN_NO_UNIT, CHAIN_NO_UNIT, 150, 200), "");
}

TEST(without_a_goal_it_leads_to_the_service_that_ended_last_in_the_span)
{
	assert_chain(chain_to(CHAIN_NO_UNIT, CHAIN_NO_UNIT, 10, 99),
		     "slow.mount basic.target app.service ");
	assert_chain(chain_to(CHAIN_NO_UNIT, CHAIN_NO_UNIT, 10, 85),
		     "quick.service aside.service ");
}

TEST(the_gate_waited_for_more_than_its_orders_say)
{
	assert_chain(chain_to(GATE, CHAIN_NO_UNIT, 10, 200),
		     "slow.mount basic.target gate.service ");
	assert_chain(chain_to(GATE, GATE, 10, 200),
		     "slow.mount basic.target app.service gate.service ");
}

TEST(a_circle_of_orders_ends)
{
	static const UnitOrder circle[] = { { TARGET, TARGET },
					    { SLOW, TARGET },
					    { TARGET, SLOW } };

	assert_chain((Chain){ circle, ELEMENTSOF(circle), TARGET, CHAIN_NO_UNIT, 10, 200 },
		     "slow.mount basic.target ");
}
