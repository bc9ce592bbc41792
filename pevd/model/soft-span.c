/* SPDX-License-Identifier: GPL-2.0 */
#include "model/soft-span.h"

/* Returns how many it has dropped. */
static uint32_t drop_earlier_initcalls(const SoftSpan *span, Timeline *t)
{
	uint32_t n = 0, n_all = timeline_n_initcalls(t);

	while (n < n_all && timeline_initcall(t, n)->start < span->start)
		n++;
	if (n > 0)
		memmove(t->initcalls.data, timeline_initcall(t, n), (n_all - n) * sizeof(Initcall));

	t->initcalls.size -= n * sizeof(Initcall);
	table_clear(&t->open);
	return n;
}

int soft_span_extract(const SoftSpan *span, Profile *p, Timeline *t)
{
	uint32_t n_dropped = drop_earlier_initcalls(span, t);
	CLEANUP(buffer_clear) Buffer kept = {};

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);

		if (soft_span_owns(span, &entry.key))
			buffer_put(&kept, &entry, sizeof(entry));
	}

	profile_drop_entries(p);
	for (size_t i = 0; i < kept.size / sizeof(Entry); i++) {
		Entry *entry = (Entry *)kept.data + i;

		entry->key.phase = PHASE_USERSPACE;
		entry->key.initcall =
			entry->key.initcall > n_dropped ? entry->key.initcall - n_dropped : 0;
		if (profile_add_entry(p, &entry->key, entry->weight, entry->samples) < 0)
			return -ENOMEM;
	}

	return kept.error;
}
