// SPDX-License-Identifier: GPL-2.0
#include "daemon/digest.h"
#include "harness.h"

#define EVENT(text, bits) (&(PmuEvent){ .name = "" text, .flags = (bits) })
#define HOUR 3600

static void assert_digest(const Figures *figures, size_t n, const char *expected)
{
	CLEANUP(buffer_clear) Buffer text = {};

	digest_put(figures, n, &text);
	assert_string_equal((const char *)text.data, expected);
}

static void rank(Ranking *r, const char *const *names)
{
	ranking_init(r);
	for (uint64_t seconds = HOUR; *names; seconds /= 2)
		assert_ok(ranking_add(r, *names++, seconds * NSEC_PER_SEC));
}

TEST(a_summary_has_rounded_rates_of_the_main_events_and_who_was_busiest)
{
	Figures figures[] = {
		{ EVENT("sched_switch", 0), 996980, .seconds = HOUR },
		{ EVENT("sched_stat_runtime", PMU_EVENT_NS), 1, .seconds = HOUR },
		{ EVENT("softirq_entry", 0), 5, .seconds = HOUR },
		{ EVENT("block_rq_complete", 0), 0, .seconds = HOUR },
		{ EVENT("cpu_clock", PMU_EVENT_NS), 6356166368400, .seconds = HOUR },
		{ EVENT("mark_victim", PMU_EVENT_RARE), 2, .seconds = HOUR },
		{ EVENT("mce_record", PMU_EVENT_RARE), 0, .seconds = HOUR },
		{ EVENT("mine", 0), 1, .seconds = HOUR },
	};
	Figures *clock = &figures[4];

	rank(&clock->units, (const char *[]){ "db.service", "web.service", NULL });
	rank(&clock->tasks, (const char *[]){ "[folded]", "a", "b", "c", "d", NULL });
	assert_digest(figures, ELEMENTSOF(figures),
		      " cpu_clock 177% of a CPU, sched_switch 277/s, mine 0.0003/s."
		      " Rare events: mark_victim 2."
		      " Top units by cpu_clock: db.service 100%, web.service 50%."
		      " Top tasks by cpu_clock: a 50%, b 25%, c 12%.");
	ranking_clear(&clock->units);
	ranking_clear(&clock->tasks);
}

TEST(a_boot_has_totals_and_what_they_lack)
{
	const Figures figures[] = {
		{ EVENT("sched_stat_runtime", PMU_EVENT_NS), .count = 1616367810 },
		{ EVENT("cycles", 0), 900, .lost = 7, .share = { 200, 50 } },
		{ EVENT("softirq_entry", 0), 5, .unwatched_ns = 90 * NSEC_PER_SEC },
	};

	assert_digest(figures, ELEMENTSOF(figures),
		      " sched_stat_runtime 1.616 s, cycles 900 (counted 25.00% of the time)."
		      " Samples lost: cycles 7. CPU time not watched: softirq_entry 1 min 30 s.");
	assert_digest(figures, 0, " nothing of note.");
}

TEST(many_events_make_no_long_message)
{
	const PmuEvent event = { .name = "e" };
	Figures figures[50];

	for (size_t i = 0; i < ELEMENTSOF(figures); i++)
		figures[i] = (Figures){ &event, 1, .lost = 2 };

	assert_digest(figures, ELEMENTSOF(figures),
		      " e 1, e 1, e 1, e 1, e 1, e 1, e 1, e 1 and 42 more."
		      " Samples lost: e 2, e 2, e 2, e 2 and 46 more.");
}
