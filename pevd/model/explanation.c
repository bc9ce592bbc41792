/* SPDX-License-Identifier: GPL-2.0 */
#include "model/explanation.h"

#include <inttypes.h>

#include "model/format.h"

/* What each of the query's filters finds by itself. */
typedef struct Survey {
	bool selected, event, unit, any_unit_folded;
	bool in_time, unit_in_time, cpu_in_time; /* of the event */
	/* Weights in that time: all, what may or may not match, and what is known of that by CPU. */
	uint64_t whole, doubtful, in_cpu_totals;
} Survey;

static void survey_entry(Survey *s, const Query *q, const Profile *p, const Entry *entry)
{
	const struct EntryKey *key = &entry->key;
	bool is_total = key->event == event_cpu_total(q->event);
	bool unit = query_matches_unit(q, profile_string(p, key->unit));
	bool cpu = q->cpu < 0 || key->cpu == q->cpu;

	s->unit |= unit;
	s->any_unit_folded |= key->unit == STRING_FOLDED && !event_is_cpu_total(key->event);
	s->event |= key->event == q->event;
	if ((key->event != q->event && !is_total) || !query_matches_time(q, key))
		return;

	s->in_time = true;
	s->unit_in_time |= unit;
	s->cpu_in_time |= cpu;
	s->selected |= unit && cpu && (!is_total || q->cpu >= 0);
	if (is_total) {
		/* One that has lost its unit leaves it in doubt only on its own CPU. */
		if (q->cpu >= 0 && (unit || (key->unit == STRING_FOLDED && !cpu)))
			s->in_cpu_totals += entry->weight;
		return;
	}

	s->whole += entry->weight;
	if (!(unit && cpu) && (unit || key->unit == STRING_FOLDED) &&
	    (cpu || key->cpu == CPU_FOLDED))
		s->doubtful += entry->weight;
}

void explanation_clear(Explanation *e)
{
	buffer_clear(&e->text);
}

void explanation_add(Explanation *e, const char *format, ...)
{
	va_list args;

	if (e->text.size > 0)
		buffer_printf(&e->text, " ");

	va_start(args, format);
	buffer_vprintf(&e->text, format, args);
	va_end(args);
}

static bool can_have_tasks(const char *unit)
{
	static const char *const types[] = { ".slice", ".target",    ".timer",
					     ".path",  ".automount", ".device" };

	for (size_t i = 0; i < ELEMENTSOF(types); i++)
		if (endswith(unit, types[i]))
			return false;

	return true;
}

static void explain_empty(Explanation *e, const Query *q, const Survey *s)
{
	const char *when = q->when || q->first_minute > 0 ? " in that time" :
							    phase_range_words(q->phases);
	const char *unit = q->full_unit[0] ? q->full_unit : q->unit;
	const char *from = is_glob(unit) ? "a unit that matches " : "";

	if (!s->event)
		explanation_add(e, "%s has no samples%s.", q->event_name,
				q->when ? when : " at all");
	else if (!s->in_time)
		explanation_add(e, "%s has no samples%s, only at other times.", q->event_name,
				when);
	else if (!s->unit_in_time)
		explanation_add(e, "%s has no samples from %s%s%s.", q->event_name, from, unit,
				when);
	else if (!s->cpu_in_time)
		explanation_add(e, "%s has no samples on CPU %" PRId32 "%s.", q->event_name, q->cpu,
				when);
	else
		explanation_add(e, "%s has samples from %s%s%s, but none on CPU %" PRId32 ".",
				q->event_name, from, unit, when, q->cpu);

	if (!can_have_tasks(unit))
		explanation_add(e, "A sample belongs to the service or scope whose task ran.");
}

void explanation_of_query(Explanation *e, const Query *q, const Profile *p)
{
	Survey s = {};

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);

		survey_entry(&s, q, p, &entry);
	}

	e->is_empty = !s.selected;
	e->unit_is_unseen = q->unit[0] && !s.unit && !s.any_unit_folded;
	if (e->is_empty)
		explain_empty(e, q, &s);

	if (s.doubtful > s.in_cpu_totals)
		explanation_add(
			e,
			"%.3g%% of that time's weight has lost its %s to bound memory, and the filter cannot find it.",
			100.0 * (double)(s.doubtful - s.in_cpu_totals) / (double)s.whole,
			!q->unit[0] ? "CPU" :
			q->cpu < 0  ? "unit" :
				      "unit or CPU");
}

void unsampled_add(Unsampled *u, const Query *q, uint32_t cpu, uint64_t start, uint64_t end)
{
	start = MAX(start, q->from_ns);
	end = MIN(end, q->to_ns);
	if (end <= start || (q->cpu >= 0 && cpu != (uint32_t)q->cpu))
		return;

	u->has_more_cpus |= u->time > 0 && cpu != u->cpu;
	u->cpu = cpu;
	u->time += MIN(end - start, UINT64_MAX - u->time);
}

void explanation_of_gaps(Explanation *e, const Query *q, const Unsampled *u)
{
	char time[AMOUNT_SIZE];

	if (u->has_more_cpus)
		explanation_add(e, "%s was not sampled for %s, added up over several CPUs.",
				q->event_name, format_ns(time, u->time));
	else if (u->time > 0)
		explanation_add(e, "%s was not sampled for %s on CPU %" PRIu32 ".", q->event_name,
				format_ns(time, u->time), u->cpu);
}
