/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each event and scope has a tree of its own, cut to its heaviest nodes. One tree for the page to
 * filter would have lost the stacks of a small culprit in that cut.
 */
#include "render/report-parts.h"

#include <math.h>

#include "base/log.h"
#include "model/profile.h"
#include "record/json.h"

#define MAX_NODES 4000

static const char *const events[] = { "cpu_clock", OFF_CPU_EVENT };

typedef struct View {
	GrowthFilter filter;
	const char *phase; /* or NULL */
	int64_t finding; /* its position, or UNKNOWN */
	size_t event; /* its position in `events` */
	bool skipped[N_SIDES]; /* a boot without its stacks is later than one that went into it */
} View;

#define MAX_VIEWS (ELEMENTSOF(events) * MAX_CULPRITS)

typedef struct Flames {
	ReportGroup *group;
	yajl_gen writer;
	Pool names;
	bool is_unreadable[MAX_BOOTS];
	bool lacks_stacks[MAX_BOOTS][ELEMENTSOF(events)]; /* found so by an earlier view */
} Flames;

static void flames_clear(Flames *f)
{
	if (f->writer)
		yajl_gen_free(f->writer);
	pool_clear(&f->names);
}

static double weight_of(const Growth *g, uint32_t id)
{
	const double *total = growth_node(g, id)->total;

	return fmax(growth_mean(g, total, SIDE_BASELINE), growth_mean(g, total, SIDE_CANDIDATE));
}

typedef struct Weighed {
	double weight;
	uint32_t id;
} Weighed;

/* A parent is no lighter than its child, and has a lower ID, so it comes first. */
static int compare_weighed(const void *left, const void *right)
{
	const Weighed *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->id, b->id);
}

/* Into `out`, which has room for twice MAX_NODES. Returns how many they are. */
static size_t find_heaviest(const Growth *g, Weighed *out)
{
	double bar = -1;
	size_t n = 0;

	/* The root stays first, however the sums were rounded. */
	out[n++] = (Weighed){ INFINITY, GROWTH_ROOT };
	for (uint32_t id = 1; id <= g->nodes.n; id++) {
		if (id == g->nodes.n || n == (size_t)2 * MAX_NODES) {
			qsort(out, n, sizeof(*out), compare_weighed);
			n = MIN(n, (size_t)MAX_NODES);
			bar = n == MAX_NODES ? out[n - 1].weight : bar;
		}
		if (id < g->nodes.n && weight_of(g, id) > bar)
			out[n++] = (Weighed){ weight_of(g, id), id };
	}

	return n;
}

static void write_means(yajl_gen writer, const Growth *g, const double sums[N_SIDES])
{
	for (Side side = 0; side < N_SIDES; side++)
		yajl_gen_integer(writer, llround(growth_mean(g, sums, side)));
}

static int write_nodes(Flames *f, const Growth *g)
{
	CLEANUP(freep) Weighed *heaviest = calloc((size_t)2 * MAX_NODES, sizeof(*heaviest));
	CLEANUP(freep) uint16_t *positions = calloc(g->nodes.n, sizeof(*positions));
	size_t n = heaviest && positions ? find_heaviest(g, heaviest) : 0;
	int name = n > 0 ? 0 : -ENOMEM;

	json_write_text(f->writer, "left_out");
	yajl_gen_integer(f->writer, (long long)(g->nodes.n - n));
	json_write_text(f->writer, "nodes");
	yajl_gen_array_open(f->writer);
	for (size_t i = 0; i < n && name >= 0; i++) {
		const GrowthNode *node = growth_node(g, heaviest[i].id);

		name = pool_add(&f->names, growth_name(g, heaviest[i].id));
		positions[heaviest[i].id] = i;
		yajl_gen_array_open(f->writer);
		yajl_gen_integer(f->writer, i == 0 ? -1 : positions[node->key.parent]);
		yajl_gen_integer(f->writer, name);
		yajl_gen_integer(f->writer, node->kernel);
		write_means(f->writer, g, node->total);
		write_means(f->writer, g, g->self[heaviest[i].id]);
		yajl_gen_array_close(f->writer);
	}
	yajl_gen_array_close(f->writer);

	return name < 0 ? log_oom() : 0;
}

static int write_view(Flames *f, const View *view, const Growth *g)
{
	int r;

	yajl_gen_map_open(f->writer);
	json_write_text(f->writer, "event");
	json_write_text(f->writer, view->filter.event);
	if (view->phase) {
		json_write_text(f->writer, "phase");
		json_write_text(f->writer, view->phase);
	} else if (known(view->finding)) {
		json_write_text(f->writer, "finding");
		yajl_gen_integer(f->writer, view->finding);
	}

	json_write_text(f->writer, "boots");
	yajl_gen_array_open(f->writer);
	for (Side side = 0; side < N_SIDES; side++)
		yajl_gen_integer(f->writer, (long long)g->n_boots[side]);
	yajl_gen_array_close(f->writer);

	json_write_text(f->writer, "skipped");
	yajl_gen_array_open(f->writer);
	for (Side side = 0; side < N_SIDES; side++)
		yajl_gen_bool(f->writer, view->skipped[side]);
	yajl_gen_array_close(f->writer);

	r = write_nodes(f, g);
	yajl_gen_map_close(f->writer);
	return r;
}

static bool wants_boot(const Flames *f, const View *view, const Growth *g, Side side, size_t boot)
{
	return g->n_boots[side] < GROWTH_MAX_BOOTS && !f->is_unreadable[boot] &&
	       !f->lacks_stacks[boot][view->event];
}

/* `n_later` boots of its side come after it. */
static int add_boot(Flames *f, View *views, Growth *growths, size_t n, Side side, size_t boot,
		    size_t n_later)
{
	ReportGroup *g = f->group;
	size_t had[MAX_VIEWS];
	bool is_wanted = false;
	int r;

	for (size_t i = 0; i < n; i++) {
		had[i] = growths[i].n_boots[side];
		is_wanted |= wants_boot(f, &views[i], &growths[i], side, boot);
	}
	if (!is_wanted)
		return 0;

	r = growths_add(growths, n, side, g->metrics->boots[boot]);
	if (r == -ENOMEM)
		return r;
	if (r != 0) {
		f->is_unreadable[boot] = true;
		list_add(&g->arena, &g->lacks[boot],
			 { "Its stacks could not be read, and are in no flame graph.", true });
	}

	for (size_t i = 0; i < n; i++)
		if (growths[i].n_boots[side] > had[i])
			views[i].skipped[side] |= had[i] < n_later;
		else if (had[i] < GROWTH_MAX_BOOTS)
			f->lacks_stacks[boot][views[i].event] = true;
	return 0;
}

/* The last boots that have stacks, as for the check, so that a finding's stack has one size. */
static int add_side(Flames *f, View *views, Growth *growths, size_t n, Side side)
{
	const Metrics *m = f->group->metrics;
	size_t first = side == SIDE_BASELINE ? 0 : m->sizes.baseline;
	size_t end = side == SIDE_BASELINE ? m->sizes.baseline : m->sizes.boots;
	int r = 0;

	for (size_t i = end; i-- > first && r == 0;)
		r = add_boot(f, views, growths, n, side, i, end - 1 - i);

	return r;
}

/* Each profile is read once for all of these. */
static int write_views(Flames *f, View *views, size_t n)
{
	Growth growths[MAX_VIEWS];
	int r = 0;

	for (size_t i = 0; i < n; i++) {
		views[i].filter.event = events[views[i].event];
		views[i].filter.merges_places = true;
		r = growth_init(&growths[i], views[i].filter) ?: r;
	}

	r = r ?: add_side(f, views, growths, n, SIDE_CANDIDATE);
	r = r ?: add_side(f, views, growths, n, SIDE_BASELINE);
	for (size_t i = 0; i < n; i++) {
		r = r ?: growth_finish(&growths[i]) ?: write_view(f, &views[i], &growths[i]);
		growth_clear(&growths[i]);
	}

	return r;
}

/* These trees take megabytes, so only one is made at a time. */
static int write_scope(Flames *f, PhaseRange phases, const char *phase)
{
	int r = 0;

	for (size_t i = 0; i < ELEMENTSOF(events) && r == 0; i++)
		r = write_views(f, &(View){ { .phases = phases }, phase, UNKNOWN, .event = i }, 1);

	return r;
}

/* A phase has its view already, which also serves a cause without a host. A count has no stacks. */
static int write_culprits(Flames *f, Findings findings)
{
	View views[MAX_VIEWS];
	size_t n = 0;

	for (size_t i = 0; i < MIN(findings.n, (size_t)MAX_CULPRITS); i++) {
		Culprit host = culprit_host(&findings.items[i].culprit);

		for (size_t k = 0; k < ELEMENTSOF(events) && host.kind < OWNER_PHASE; k++)
			views[n++] = (View){ growth_filter_of(host.kind, host.name, host.phase),
					     NULL, (int64_t)i, .event = k };
	}

	return write_views(f, views, n);
}

int report_put_flames(ReportGroup *g, Buffer *out)
{
	CLEANUP(flames_clear) Flames f = { .group = g, .writer = json_writer_new(out) };
	int r;

	if (!f.writer)
		return log_oom();

	pool_init(&f.names);
	yajl_gen_map_open(f.writer);
	json_write_text(f.writer, "views");
	yajl_gen_array_open(f.writer);
	r = write_scope(&f, PHASE_RANGE_ALL, NULL);
	FOR_EACH(phase, metrics_latest(g->metrics)->phases)
		r = r	  ?:
			    write_scope(&f, (PhaseRange){ phase->phase, phase->phase },
					phase_name(phase->phase));
	r = r ?: write_culprits(&f, g->findings);
	yajl_gen_array_close(f.writer);

	json_write_text(f.writer, "names");
	yajl_gen_array_open(f.writer);
	for (uint32_t id = 0; id < pool_size(&f.names); id++)
		json_write_text(f.writer, pool_get(&f.names, id));
	yajl_gen_array_close(f.writer);
	yajl_gen_map_close(f.writer);
	return r;
}
