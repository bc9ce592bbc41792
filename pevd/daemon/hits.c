/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/hits.h"

#include "model/boot-request.h"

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

static int put_field(const Field *field, void *userdata)
{
	Buffer *out = userdata;

	buffer_put_u64(out, field->kind == FIELD_TEXT	? HIT_FIELD_TEXT :
			    field->kind == FIELD_SIGNED ? HIT_FIELD_SIGNED :
							  HIT_FIELD_UNSIGNED);
	buffer_put_string(out, field->name);
	if (field->kind == FIELD_TEXT)
		buffer_put_string(out, field->text);
	else
		buffer_put_u64(out, field->number);

	return out->error;
}

void hits_put(const Decoder *decoder, const RareHit *hit, Buffer *out)
{
	int r;

	buffer_put_u64(out, hit->time);
	buffer_put_u64(out, hit->cpu);
	r = decoder_walk(decoder, hit->raw.data, hit->raw.left, put_field, out);
	buffer_put_u64(out, HIT_FIELD_END);
	out->error = out->error ?: MIN(r, 0);
}
