/* SPDX-License-Identifier: GPL-2.0 */
#include "render/flame.h"

static Box *box_at(const Flame *f, uint32_t position)
{
	return table_at(&f->boxes, position);
}

static int add_box(Flame *f, const Selection *s, uint32_t parent, struct BoxKey key,
		   uint64_t weight)
{
	int position = table_add(&f->boxes, &key);
	const Call *call = selection_call(s, key.call);
	Box *box;

	if (position < 0)
		return position;

	box = box_at(f, position);
	box->parent = parent;
	box->row = box_at(f, parent)->row + 1;
	box->weight += weight;

	if (key.call == CALL_ROOT) {
		box->name = pool_get(&s->tasks, key.task);
	} else {
		box->name = pool_get(s->names, call->key.name);
		box->kind = call->kernel ? BOX_KERNEL : BOX_USER;
	}

	return position;
}

static int add_boxes(Flame *f, const Selection *s)
{
	CLEANUP(table_clear) Table totals = TABLE_OF(Total);
	CLEANUP(buffer_clear) Buffer path = {};

	if (selection_totals(s, &totals) < 0 ||
	    table_add(&f->boxes, &(struct BoxKey){ UINT32_MAX, CALL_ROOT }) < 0)
		return -ENOMEM;

	box_at(f, 0)->name = "all";
	box_at(f, 0)->weight = s->weight;

	for (uint32_t i = 0; i < totals.n; i++) {
		const Total *total = table_at(&totals, i);
		struct BoxKey key = { total->key.task, CALL_ROOT };
		size_t n = selection_path(s, total->key.call, &path);
		int top = add_box(f, s, 0, key, total->weight);

		while (top >= 0 && n-- > 0) {
			key.call = ((uint32_t *)path.data)[n];
			top = add_box(f, s, top, key, total->weight);
		}
		if (top < 0)
			return top;
	}

	return path.error;
}

/* A box never comes before its parent, so any prefix of this order is a whole tree. */
static int compare_widths(const void *left, const void *right)
{
	const Box *a = *(Box *const *)left, *b = *(Box *const *)right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->row, b->row);
}

static int compare_places(const void *left, const void *right)
{
	const Box *a = *(Box *const *)left, *b = *(Box *const *)right;

	return COMPARE(a->row, b->row) ?: strcmp(a->name, b->name);
}

int flame_init(Flame *f, const Selection *s, uint32_t limit)
{
	int r;

	*f = (Flame){ .boxes = TABLE_OF(Box) };
	r = add_boxes(f, s);
	if (r < 0)
		return r;

	f->shown = calloc(f->boxes.n, sizeof(*f->shown));
	if (!f->shown)
		return -ENOMEM;
	for (uint32_t i = 0; i < f->boxes.n; i++)
		f->shown[i] = box_at(f, i);

	f->n_shown = MIN(f->boxes.n, limit);
	qsort(f->shown, f->boxes.n, sizeof(*f->shown), compare_widths);
	qsort(f->shown, f->n_shown, sizeof(*f->shown), compare_places);

	f->n_rows = 1;
	for (uint32_t i = 1; i < f->n_shown; i++) {
		Box *box = f->shown[i], *parent = box_at(f, box->parent);

		box->start = parent->start + parent->filled;
		parent->filled += box->weight;
		f->n_rows = box->row + 1;
	}

	return 0;
}

void flame_clear(Flame *f)
{
	table_clear(&f->boxes);
	free(TAKE_PTR(f->shown));
}
