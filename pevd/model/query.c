/* SPDX-License-Identifier: GPL-2.0 */
#include "model/query.h"

#include "base/text.h"
#include "base/unit-name.h"

Query query_of_event(uint16_t event)
{
	return (Query){
		.event_name = "",
		.event = event,
		.phases = PHASE_RANGE_ALL,
		.unit = "",
		.cpu = -1,
	};
}

int query_set_unit(Query *q, const char *unit)
{
	CLEANUP(freep) char *full = unit_name_complete(unit);

	if (!full)
		return -ENOMEM;

	/* No unit has a name that is too long for this, though it may be shown under one. */
	q->unit = unit;
	snprintf(q->full_unit, sizeof(q->full_unit), "%s",
		 unit[0] && strlen(full) < sizeof(q->full_unit) ? full : "");
	return 0;
}

static bool is_unit(const Query *q, const char *name)
{
	return streq(q->unit, name) || (q->full_unit[0] && unit_name_matches(q->full_unit, name));
}

/* D-Bus carries only text, so a unit has to be found by the name that it is shown under. */
bool query_matches_unit(const Query *q, const char *unit)
{
	char text[TEXT_SIZE(NAME_MAX)];

	return !q->unit[0] || is_unit(q, unit) ||
	       (strstr(q->unit, "\\x") && strlen(unit) <= NAME_MAX &&
		is_unit(q, text_escape_into(text, unit)));
}

bool query_matches_time(const Query *q, const struct EntryKey *key)
{
	return key->phase >= q->phases.first && key->phase <= q->phases.last &&
	       key->minute >= q->first_minute;
}

bool query_matches(const Query *q, const Profile *p, const Entry *entry)
{
	const struct EntryKey *key = &entry->key;

	if (key->event != q->event && (q->cpu < 0 || key->event != event_cpu_total(q->event)))
		return false;

	return query_matches_time(q, key) && (q->cpu < 0 || key->cpu == q->cpu) &&
	       query_matches_unit(q, profile_string(p, key->unit));
}

void query_encode(const Query *q, Buffer *out)
{
	buffer_put_string(out, q->event_name);
	buffer_put_u64(out, q->counts_ns);
	buffer_put_u64(out, q->is_tracepoint);
	buffer_put_u64(out, q->from_ns);
	buffer_put_u64(out, q->to_ns);
	buffer_put_u64(out, q->event);
	buffer_put(out, &q->phases, sizeof(q->phases));
	buffer_put_u64(out, q->first_minute);
	buffer_put_string(out, q->unit);
	buffer_put(out, &q->cpu, sizeof(q->cpu));
}

int query_decode(Reader *in, Query *out)
{
	out->event_name = reader_string(in);
	out->counts_ns = reader_u64(in);
	out->is_tracepoint = reader_u64(in);
	out->from_ns = reader_u64(in);
	out->to_ns = reader_u64(in);
	out->when = NULL;
	out->event = reader_u64(in);
	reader_get(in, &out->phases, sizeof(out->phases));
	out->first_minute = reader_u64(in);
	out->unit = reader_string(in);
	reader_get(in, &out->cpu, sizeof(out->cpu));

	return in->error ?: query_set_unit(out, out->unit);
}
