/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/hits.h"

static int compare_hits(const void *left, const void *right)
{
	const ListedHit *a = left, *b = right;
	int order = COMPARE(a->hit.time, b->hit.time) ?: COMPARE(a->hit.sequence, b->hit.sequence);

	return order ?: COMPARE(a->event->id, b->event->id);
}

size_t hits_list(const Core *core, const PmuEvent *only, Buffer *out)
{
	ListedHit item;

	for (uint32_t i = 0; (item.event = core_event(core, i)); i++) {
		Reader walk = rare_log_walk(&core->collector->state->tallies[i].log);

		/* What was kept from before a lockdown would look like all that there is. */
		if (item.event->flags & PMU_EVENT_WITHHELD)
			continue;

		while ((!only || item.event == only) && rare_log_next(&walk, &item.hit))
			buffer_put(out, &item, sizeof(item));
	}

	if (out->size > 0)
		qsort(out->data, out->size / sizeof(item), sizeof(item), compare_hits);
	return out->size / sizeof(item);
}
