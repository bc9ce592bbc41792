/* SPDX-License-Identifier: GPL-2.0 */
#include "model/totals.h"

#define MAGIC "PEVDTOT1"
#define MAX_CPUS 8192

void totals_put_head(const struct TotalsHead *head, Buffer *out)
{
	buffer_put(out, MAGIC, strlen(MAGIC));
	buffer_put(out, head, sizeof(*head));
}

void totals_put_event(const EventTotals *event, uint64_t n_cpus, Buffer *out)
{
	buffer_put_string(out, event->name);
	buffer_put_u64(out, event->samples);
	buffer_put_u64(out, event->lost);
	buffer_put_u64(out, event->unlisted);
	buffer_put(out, &event->share, sizeof(event->share));
	buffer_put(out, event->counts, n_cpus * sizeof(*event->counts));
}

int totals_decode(Totals *t, uint32_t number)
{
	Reader in = reader_of(t->file.data, t->file.size);
	const char *magic = reader_take(&in, strlen(MAGIC));

	reader_get(&in, &t->head, sizeof(t->head));
	if (in.error || memcmp(magic, MAGIC, strlen(MAGIC)) != 0 || t->head.n_cpus > MAX_CPUS)
		return -EBADMSG;

	while (in.left > 0 && !in.error) {
		EventTotals event = { .name = reader_string(&in) };

		event.samples = reader_u64(&in);
		event.lost = reader_u64(&in);
		event.unlisted = reader_u64(&in);
		reader_get(&in, &event.share, sizeof(event.share));
		event.counts = reader_take(&in, t->head.n_cpus * sizeof(*event.counts));
		list_add(&t->arena, &t->events, event);
	}

	return in.error ?: t->head.number != number ? -ESTALE : t->arena.error;
}

void totals_clear(Totals *t)
{
	buffer_clear(&t->file);
	arena_clear(&t->arena);
}

const EventTotals *totals_event(const Totals *t, const char *name)
{
	FOR_EACH(event, t->events)
		if (streq(event->name, name))
			return event;

	return NULL;
}

uint64_t totals_rise(const Totals *begin, const Totals *end, const EventTotals *event, int cpu)
{
	const EventTotals *before = totals_event(begin, event->name);
	uint64_t rise = 0, limit = cpu < 0 ? end->head.n_cpus : (uint64_t)cpu + 1;

	for (uint64_t i = MAX(cpu, 0); i < limit; i++)
		rise += event->counts[i] - (before && i < begin->head.n_cpus ?
						    MIN(before->counts[i], event->counts[i]) :
						    0);

	return rise;
}
