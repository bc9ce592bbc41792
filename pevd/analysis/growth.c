/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/growth.h"

#include "base/log.h"
#include "model/profile.h"
#include "record/file.h"
#include "symbols/late-names.h"

/* What one of a profile's names is in the tree. */
typedef struct Alias {
	uint32_t name;
	bool is_set, is_file;
} Alias;

typedef struct Adder {
	Growth *g;
	Side side;
	const Boot *boot;
	Alias *aliases;
	Buffer path;
} Adder;

GrowthFilter growth_filter_of(OwnerKind kind, const char *name, Phase phase)
{
	return (GrowthFilter){
		.unit = kind == OWNER_UNIT ? name : NULL,
		.initcall = kind == OWNER_INITCALL ? name : NULL,
		.module = kind == OWNER_MODULE ? name : NULL,
		.phases = kind >= OWNER_UNIT ? (PhaseRange){ phase, phase } : PHASE_RANGE_ALL,
	};
}

int growth_init(Growth *g, GrowthFilter filter)
{
	*g = (Growth){ .filter = filter, .nodes = TABLE_OF(GrowthNode) };
	pool_init(&g->names);

	if (pool_add(&g->names, "all") < 0 ||
	    table_add(&g->nodes, &(struct GrowthKey){ UINT32_MAX, 0 }) < 0)
		return log_oom();
	return 0;
}

void growth_clear(Growth *g)
{
	pool_clear(&g->names);
	table_clear(&g->nodes);
	free(TAKE_PTR(g->self));
}

static bool matches(const Boot *boot, const BootSample *sample, const GrowthFilter *filter)
{
	const BootInitcall *call = sample->initcall < 0 ? NULL :
							  &boot->initcalls.items[sample->initcall];

	if ((Phase)sample->phase < filter->phases.first ||
	    (Phase)sample->phase > filter->phases.last)
		return false;
	if (filter->unit)
		return streq(boot->profile.names.items[sample->unit], filter->unit);
	if (filter->module)
		return call && call->module && streq(call->module, filter->module);

	return !filter->initcall || (call && !call->module && streq(call->name, filter->initcall));
}

/*
 * Frames with no symbol are too many to show, and all move when the file is rebuilt. page/flame-tree.js
 * does the same to a finding's stack.
 */
static int set_alias(Growth *g, const char *name, Alias *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int length = g->filter.merges_places ? unnamed_frame_file(name) : -1, id;

	if (length >= 0)
		buffer_printf(&file, "%.*s+…", length, name);

	id = file.error ?: pool_add(&g->names, (const char *)file.data ?: name);
	*out = (Alias){ id, id >= 0, length >= 0 };
	return MIN(id, 0);
}

static GrowthNode *node_at(Growth *g, uint32_t id)
{
	return table_at(&g->nodes, id);
}

static int add_child(Adder *a, uint32_t parent, uint32_t name, double weight)
{
	struct GrowthKey key = { parent, name };
	int id = TABLE_ADD(&a->g->nodes, GrowthNode, &key);

	if (id >= 0)
		node_at(a->g, id)->total[a->side] += weight;
	return id;
}

static int add_frame(Adder *a, int parent, const BootCall *call, double weight)
{
	Alias *alias = &a->aliases[call->name];
	int id = parent;

	if (!alias->is_set && set_alias(a->g, a->boot->profile.names.items[call->name], alias) < 0)
		return -ENOMEM;

	/* A call within the file stays in its caller's frame. */
	if (!alias->is_file || node_at(a->g, parent)->key.name != alias->name)
		id = add_child(a, parent, alias->name, weight);
	if (id >= 0)
		node_at(a->g, id)->kernel = call->kernel;
	return id;
}

static int add_sample(Adder *a, const BootSample *sample)
{
	const BootProfile *p = &a->boot->profile;
	double weight = (double)sample->weight;
	int id = pool_add(&a->g->names, p->names.items[sample->task]);
	const int32_t *path;
	bool is_cut;
	size_t n;

	id = id < 0 ? id : add_child(a, GROWTH_ROOT, id, weight);
	a->path.size = 0;
	for (int32_t i = sample->call; i >= 0; i = p->calls.items[i].caller)
		buffer_put(&a->path, &i, sizeof(i));

	path = (const int32_t *)a->path.data;
	n = a->path.size / sizeof(*path);
	is_cut = a->g->filter.drops_cuts && n > 0 &&
		 streq(p->names.items[p->calls.items[path[n - 1]].name], CUT_FRAME_NAME);

	for (n -= is_cut; n-- > 0 && id >= 0; is_cut = false) {
		id = add_frame(a, id, &p->calls.items[path[n]], weight);
		if (id >= 0 && is_cut)
			node_at(a->g, id)->is_cut = true;
	}
	if (id < 0)
		return id;

	node_at(a->g, GROWTH_ROOT)->total[a->side] += weight;
	return a->path.error;
}

static int add_boot(Growth *g, Side side, const Boot *boot)
{
	int event = boot_sampled_event(boot, g->filter.event), r = 0;
	Adder a = { g, side, boot, NULL, {} };

	if (event < 0)
		return 0;

	a.aliases = calloc(boot->profile.names.n + 1, sizeof(*a.aliases));
	if (!a.aliases)
		return log_oom();

	FOR_EACH(sample, boot->profile.samples)
		if (r == 0 && sample->event == event && matches(boot, sample, &g->filter))
			r = add_sample(&a, sample);

	g->n_boots[side]++;
	buffer_clear(&a.path);
	free(a.aliases);
	return r < 0 ? log_oom() : 0;
}

static int need_profile(Boot *boot)
{
	return boot_need(boot, WITH_PROFILE)		    ?:
		       boot_name_late(boot, NULL, NULL) < 0 ? log_oom() :
							      0;
}

int growths_add(Growth *growths, size_t n, Side side, Boot *boot)
{
	BootParts had = boot->parts;
	bool is_ready = false;
	int r = 0;

	for (Growth *g = growths; g < growths + n && r == 0; g++)
		if (g->n_boots[side] < GROWTH_MAX_BOOTS &&
		    (side == SIDE_CANDIDATE || !g->filter.candidates_only)) {
			r = (is_ready ? 0 : need_profile(boot)) ?: add_boot(g, side, boot);
			is_ready = true;
		}

	boot_forget(boot, had);
	return r;
}

int growth_finish(Growth *g)
{
	g->self = calloc(g->nodes.n, sizeof(*g->self));
	if (!g->self)
		return log_oom();

	for (uint32_t id = 0; id < g->nodes.n; id++)
		for (Side side = 0; side < N_SIDES; side++) {
			const GrowthNode *node = growth_node(g, id);

			g->self[id][side] = node->total[side];
			if (id != GROWTH_ROOT)
				g->self[node->key.parent][side] -= node->total[side];
		}

	return 0;
}
