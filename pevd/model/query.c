/* SPDX-License-Identifier: GPL-2.0 */
#include "model/query.h"

#include <limits.h>

#include "base/text.h"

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

/* D-Bus carries only text, so a unit has to be found by the name that it is shown under. */
static bool is_unit(const char *wanted, const char *bytes)
{
	char text[TEXT_SIZE(NAME_MAX)];

	return streq(wanted, bytes) || (strstr(wanted, "\\x") && strlen(bytes) <= NAME_MAX &&
					streq(wanted, text_escape_into(text, bytes)));
}

bool query_matches(const Query *q, const Profile *p, const Entry *entry)
{
	const struct EntryKey *key = &entry->key;

	return (key->event == q->event ||
		(q->cpu >= 0 && key->event == event_cpu_total(q->event))) &&
	       key->phase >= q->phases.first && key->phase <= q->phases.last &&
	       key->minute >= q->first_minute && (q->cpu < 0 || key->cpu == q->cpu) &&
	       (!q->unit[0] || is_unit(q->unit, profile_string(p, key->unit)));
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
	out->event = reader_u64(in);
	reader_get(in, &out->phases, sizeof(out->phases));
	out->first_minute = reader_u64(in);
	out->unit = reader_string(in);
	reader_get(in, &out->cpu, sizeof(out->cpu));

	return in->error;
}
