/* SPDX-License-Identifier: GPL-2.0 */
/* A tree of stacks, made small enough for the page. */
#include "report/parts.h"

#define MAX_NODES 4000

/*
 * A frame with no symbol is named like "libc.so.6+0x26060". Such places are too many to show, and
 * all move when the file is rebuilt, so those of one file become one frame. page/flame-tree.js does
 * the same to a finding's stack. Returns NULL for any other name.
 */
static const char *file_of_place(const char *name, Buffer *room)
{
	const char *plus = strrchr(name, '+'), *digits = plus ? startswith(plus, "+0x") : NULL;

	if (!digits || !digits[0] || digits[strspn(digits, "0123456789abcdef")])
		return NULL;

	room->size = 0;
	buffer_printf(room, "%.*s+…", (int)(plus - name), name);
	return room->error ? NULL : (const char *)room->data;
}

static void add_sums(double to[N_SIDES], const double from[N_SIDES])
{
	for (Side side = 0; side < N_SIDES; side++)
		to[side] += from[side];
}

static int merge_places(const Growth *g, Growth *out)
{
	CLEANUP(freep) int *ids = calloc(g->nodes.n, sizeof(*ids));
	CLEANUP(buffer_clear) Buffer room = {};

	if (!ids || growth_init(out) < 0)
		return -ENOMEM;

	memcpy(out->n_boots, g->n_boots, sizeof(g->n_boots));
	*(GrowthNode *)table_at(&out->nodes, GROWTH_ROOT) = *growth_node(g, GROWTH_ROOT);

	for (uint32_t id = 1; id < g->nodes.n; id++) {
		const GrowthNode *node = growth_node(g, id);
		int parent = ids[node->key.parent];
		const char *file = parent == GROWTH_ROOT ? NULL :
							   file_of_place(growth_name(g, id), &room);
		int name = pool_add(&out->names, file ?: growth_name(g, id));
		GrowthNode *merged;

		if (name < 0)
			return name;

		/* A call within the file stays in its caller's frame. */
		ids[id] = file && growth_node(out, parent)->key.name == (uint32_t)name ?
				  parent :
				  table_add(&out->nodes, &(struct GrowthKey){ parent, name });
		if (ids[id] < 0)
			return ids[id];

		merged = table_at(&out->nodes, ids[id]);
		merged->kernel = node->kernel;
		add_sums(merged->self, node->self);
		if (ids[id] != parent)
			add_sums(merged->total, node->total);
	}

	return room.error;
}

static double weight_of(const Growth *g, uint32_t id)
{
	const double *total = growth_node(g, id)->total;

	return fmax(growth_mean(g, total, SIDE_BASELINE), growth_mean(g, total, SIDE_CANDIDATE));
}

/* A parent is no lighter than its child, and has a lower ID, so it comes first. */
static int compare_nodes(const void *left, const void *right, void *growth)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(weight_of(growth, b), weight_of(growth, a)) ?: COMPARE(a, b);
}

static void append_means(json_object *row, const Growth *g, const double sums[N_SIDES])
{
	for (Side side = 0; side < N_SIDES; side++)
		json_append(row, json_new_time(growth_mean(g, sums, side)));
}

static int add_heaviest(json_object *nodes, Growth *g, Pool *names)
{
	CLEANUP(freep) uint32_t *order = calloc(g->nodes.n, sizeof(*order));
	CLEANUP(freep) int *positions = calloc(g->nodes.n, sizeof(*positions));

	if (!order || !positions)
		return -ENOMEM;

	for (uint32_t id = 0; id < g->nodes.n; id++)
		order[id] = id;
	/* The root stays first, however the sums were rounded. */
	qsort_r(order + 1, g->nodes.n - 1, sizeof(*order), compare_nodes, g);

	for (int i = 0; i < (int)MIN(g->nodes.n, MAX_NODES); i++) {
		const GrowthNode *node = growth_node(g, order[i]);
		json_object *row = json_append(nodes, json_object_new_array());
		int name = pool_add(names, growth_name(g, order[i]));

		if (name < 0)
			return name;

		positions[order[i]] = i;
		json_append(row, json_object_new_int(i == 0 ? -1 : positions[node->key.parent]));
		json_append(row, json_object_new_int(name));
		json_append(row, json_object_new_int(node->kernel));
		append_means(row, g, node->total);
		append_means(row, g, node->self);
	}

	return 0;
}

int report_add_flame_nodes(json_object *view, const Growth *g, Pool *names)
{
	CLEANUP(growth_clear) Growth merged = {};
	int r = merge_places(g, &merged);

	if (r < 0)
		return r;

	json_set_number(view, "left_out", merged.nodes.n - MIN(merged.nodes.n, MAX_NODES));
	return add_heaviest(json_set(view, "nodes", json_object_new_array()), &merged, names);
}
