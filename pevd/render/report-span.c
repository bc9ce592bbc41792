/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The page of a span. Its list has one item:
 *
 *   head       what `pevctl timeline --json` has, the `cover` and the `note` in words, and the filters
 *              `only_unit` and `only_cpu`. Each interval, gap and mark also has a `label`, and its
 *              `start_ns` and `end_ns` on the axis, which begins with the data
 *   flame      `names`; `nodes`, each [parent, name, kernel] and after its parent; how many are
 *              `left_out`; and `weights`: for each interval, pairs of a node and its own weight. The
 *              node ~N stands for those callees of N that were left out
 *
 * The page adds up whichever intervals are selected. So a node is kept for its weight in its heaviest
 * interval, and not in the whole span, in which a short burst would be lost. One that is kept has its
 * exact weight in all intervals.
 */
#include <inttypes.h>

#include "base/log.h"
#include "render/excerpt.h"
#include "render/report-parts.h"

#define MAX_NODES 4000
#define MAX_WEIGHTS 150000
#define NAMED_UNITS 10

#define ROOT 0

typedef struct TreeNode {
	struct TotalKey key; /* CALL_ROOT for the task's own */
	uint32_t parent; /* comes before it */
	uint32_t rank; /* by `peak`, from 0 */
	uint64_t peak;
} TreeNode;

typedef struct Weight {
	struct WeightKey {
		uint32_t bucket;
		int32_t node;
	} key;
	uint64_t weight;
} Weight;

typedef struct Tree {
	const Intervals *intervals;
	Selection selection;
	Table nodes;
	uint32_t *leaves; /* by sample */
	uint32_t *ranked;
	uint32_t n_kept;
	Table weights;
} Tree;

static void tree_clear(Tree *t)
{
	selection_clear(&t->selection);
	table_clear(&t->nodes);
	table_clear(&t->weights);
	free(t->leaves);
	free(t->ranked);
}

static TreeNode *node_at(const Tree *t, uint32_t id)
{
	return table_at(&t->nodes, id);
}

static uint32_t bucket_of(const Sample *sample)
{
	return sample->entry->key.minute - 1;
}

/* Returns the ID of the sample's node, or -ENOMEM. `path` is scratch space. */
static int add_nodes(Tree *t, const Sample *sample, Buffer *path)
{
	struct TotalKey key = { sample->task, sample->call };
	const TreeNode *found;
	int parent;

	path->size = 0;
	while (!(found = TABLE_FIND(&t->nodes, TreeNode, &key))) {
		buffer_put(path, &key.call, sizeof(key.call));
		if (key.call == CALL_ROOT)
			break;
		key.call = selection_call(&t->selection, key.call)->key.caller;
	}

	parent = found ? (int)(found - node_at(t, ROOT)) : ROOT;
	for (size_t n = path->size / sizeof(key.call); n-- > 0;) {
		int id;

		key.call = ((const uint32_t *)path->data)[n];
		id = TABLE_ADD(&t->nodes, TreeNode, &key);
		if (id < 0)
			return id;

		node_at(t, id)->parent = parent;
		parent = id;
	}

	return path->error ?: parent;
}

static int compare_samples(const void *left, const void *right)
{
	return COMPARE(bucket_of(left), bucket_of(right));
}

/* The samples from `first` up to `end` are those of one interval. `sums` is zeros, before and after. */
static void raise_peaks(Tree *t, uint32_t first, uint32_t end, uint64_t *sums)
{
	for (uint32_t i = first; i < end; i++)
		for (uint32_t id = t->leaves[i]; id != ROOT; id = node_at(t, id)->parent)
			sums[id] += t->selection.samples[i].entry->weight;

	for (uint32_t i = first; i < end; i++)
		for (uint32_t id = t->leaves[i]; sums[id] > 0; id = node_at(t, id)->parent) {
			node_at(t, id)->peak = MAX(node_at(t, id)->peak, sums[id]);
			sums[id] = 0;
		}
}

/* A parent's peak is no lower than its child's, so any prefix of this order is a whole tree. */
static int compare_peaks(const void *left, const void *right, void *tree)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return COMPARE(node_at(tree, b)->peak, node_at(tree, a)->peak) ?: COMPARE(a, b);
}

static int rank_nodes(Tree *t)
{
	CLEANUP(freep) uint64_t *sums = calloc(t->nodes.n, sizeof(*sums));
	const Selection *s = &t->selection;

	t->ranked = calloc(t->nodes.n, sizeof(*t->ranked));
	if (!sums || !t->ranked)
		return -ENOMEM;

	for (uint32_t first = 0, end = 0; first < s->n_samples; first = end) {
		while (end < s->n_samples &&
		       bucket_of(&s->samples[end]) == bucket_of(&s->samples[first]))
			end++;
		raise_peaks(t, first, end, sums);
	}

	node_at(t, ROOT)->peak = UINT64_MAX;
	for (uint32_t id = 0; id < t->nodes.n; id++)
		t->ranked[id] = id;
	qsort_r(t->ranked, t->nodes.n, sizeof(*t->ranked), compare_peaks, t);
	for (uint32_t rank = 0; rank < t->nodes.n; rank++)
		node_at(t, t->ranked[rank])->rank = rank;

	return 0;
}

/* Returns -E2BIG if the nodes that are kept have too many. They come in the intervals' order. */
static int add_weights(Tree *t)
{
	table_clear(&t->weights);
	for (uint32_t i = 0; i < t->selection.n_samples; i++) {
		const Sample *sample = &t->selection.samples[i];
		const TreeNode *leaf = node_at(t, t->leaves[i]), *kept = leaf;
		struct WeightKey key = { .bucket = bucket_of(sample) };
		int id;

		while (kept->rank >= t->n_kept)
			kept = node_at(t, kept->parent);

		key.node = kept == leaf ? (int32_t)kept->rank : ~(int32_t)kept->rank;
		id = TABLE_ADD(&t->weights, Weight, &key);
		if (id < 0 || id == MAX_WEIGHTS)
			return id < 0 ? id : -E2BIG;
		((Weight *)table_at(&t->weights, id))->weight += sample->entry->weight;
	}

	return 0;
}

static int tree_build(Tree *t)
{
	const HistoryAnswer *a = &t->intervals->excerpt.answer;
	CLEANUP(buffer_clear) Buffer path = {};
	Selection *s = &t->selection;
	int r = selection_init(s, a->profile, &a->query, &a->frames.namer);

	t->leaves = calloc(s->n_samples + 1, sizeof(*t->leaves));
	if (r < 0 || !t->leaves || table_add(&t->nodes, &(struct TotalKey){ UINT32_MAX, 0 }) < 0)
		return -ENOMEM;

	qsort(s->samples, s->n_samples, sizeof(*s->samples), compare_samples);
	for (uint32_t i = 0; i < s->n_samples; i++) {
		r = add_nodes(t, &s->samples[i], &path);
		if (r < 0)
			return r;
		t->leaves[i] = r;
	}

	table_drop_index(&t->nodes);
	t->n_kept = MIN(t->nodes.n, (uint32_t)MAX_NODES);
	r = rank_nodes(t);
	while (r == 0 && (r = add_weights(t)) == -E2BIG) {
		t->n_kept = t->n_kept * 2 / 3;
		r = 0;
	}

	return r;
}

static int put_nodes(const Tree *t, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *names = json_object_new_array();
	const Selection *s = &t->selection;
	CLEANUP(pool_clear) Pool pool;

	pool_init(&pool);
	buffer_printf(out, "\"left_out\":%" PRIu32 ",\"nodes\":[", t->nodes.n - t->n_kept);
	for (uint32_t rank = 0; rank < t->n_kept; rank++) {
		const TreeNode *node = node_at(t, t->ranked[rank]);
		const Call *call = selection_call(s, node->key.call);
		const char *name = rank == 0 ? "all" :
				   node->key.call == CALL_ROOT ?
					       pool_get(&s->tasks, node->key.task) :
					       pool_get(s->names, call->key.name);
		int id = pool_add(&pool, name);

		if (id < 0)
			return id;
		if ((size_t)id == json_length(names))
			json_append(names, json_object_new_string(name));

		buffer_printf(out, "%s[%d,%d,%d]", rank == 0 ? "" : ",",
			      rank == 0 ? -1 : (int)node_at(t, node->parent)->rank, id,
			      call->kernel);
	}

	buffer_printf(out, "],\"names\":");
	report_put_json(TAKE_PTR(names), out);
	return 0;
}

static void put_weights(const Tree *t, Buffer *out)
{
	const HistoryBucket *buckets = t->intervals->excerpt.answer.buckets.items;
	uint32_t next = 0;

	buffer_printf(out, "\"weights\":[");
	FOR_EACH(interval, t->intervals->list) {
		const char *comma = "";

		buffer_printf(out, "%s[", interval == t->intervals->list.items ? "" : ",");
		for (; next < t->weights.n; next++, comma = ",") {
			const Weight *w = table_at(&t->weights, next);

			if (&buckets[w->key.bucket] != interval->bucket)
				break;
			buffer_printf(out, "%s%" PRId32 ",%" PRIu64, comma, w->key.node, w->weight);
		}
		buffer_printf(out, "]");
	}
	buffer_printf(out, "]");
}

static int put_flame(const Intervals *intervals, Buffer *out)
{
	CLEANUP(tree_clear)
	Tree t = { intervals, .nodes = TABLE_OF(TreeNode), .weights = TABLE_OF(Weight) };
	int r = tree_build(&t);

	buffer_printf(out, "{");
	r = r ?: put_nodes(&t, out);
	buffer_printf(out, ",");
	put_weights(&t, out);
	buffer_printf(out, "}");
	return r;
}

static void place(json_object *item, const Coverage *c, int64_t from, int64_t to, const char *label)
{
	json_set_signed(item, "start_ns", from - c->from);
	json_set_signed(item, "end_ns", to - c->from);
	json_set_string(item, "label", label);
}

/* The page knows no time zone, so its times come as text. */
static void add_labels(json_object *item, const Intervals *t)
{
	json_object *span = json_get(item, "span");
	const Coverage *c = &t->excerpt.coverage;
	char text[RANGE_SIZE];

	for (size_t i = 0; i < t->list.n; i++) {
		json_object *interval = json_at(json_get(item, "intervals"), i);
		const HistoryBucket *bucket = t->list.items[i].bucket;

		place(interval, c, bucket->from, bucket->to, format_moment(text, c, bucket->from));
		json_set_string(interval, "end_label", format_moment(text, c, bucket->to));
	}

	for (size_t i = 0; i < c->gaps.n; i++) {
		json_object *to = json_at(json_get(span, "gaps"), i);
		const Gap *gap = &c->gaps.items[i];

		place(to, c, gap->from, gap->to, format_range(text, c, gap->from, gap->to));
		json_set_text(to, "text", format_gap_reason(gap->kind));
	}

	for (size_t i = 0; i < c->marks.n; i++) {
		json_object *to = json_at(json_get(span, "marks"), i);
		const Landmark *mark = &c->marks.items[i];

		place(to, c, mark->at, mark->at, format_moment(text, c, mark->at));
		json_set_string(to, "text", format_mark(text, mark));
	}
}

static json_object *json_of_head(const Intervals *t, const char *cover, const char *note)
{
	json_object *item = json_object_new_object();
	const Excerpt *e = &t->excerpt;

	json_set(item, "span", json_of_coverage(&e->coverage));
	json_set_string(item, "cover", cover);
	json_set_string(item, "note", note);
	json_set_text(item, "only_unit", e->unit[0] ? e->unit : NULL);
	json_set_amount(item, "only_cpu", e->question.cpu < 0 ? UNKNOWN : e->question.cpu);
	json_add_intervals(item, t, NAMED_UNITS);
	if (excerpt_has_data(e))
		add_labels(item, t);
	return item;
}

int report_put_span(const Intervals *t, Buffer *out)
{
	CLEANUP(explanation_clear) Explanation note = {};
	CLEANUP(buffer_clear) Buffer cover = {};
	CLEANUP(buffer_clear) Buffer list = {};
	int r = 0;

	buffer_printf(&cover, "%s", "");
	excerpt_put_cover(&t->excerpt, &cover);
	excerpt_explain(&t->excerpt, &note);
	if (cover.error || note.text.error)
		return log_oom();

	buffer_printf(&list, "[{\"head\":");
	report_put_json(json_of_head(t, (const char *)cover.data, explanation_text(&note)), &list);
	if (t->excerpt.sampled) {
		buffer_printf(&list, ",\"flame\":");
		r = put_flame(t, &list);
	}
	buffer_printf(&list, "}]");

	buffer_printf(&cover, "%s%s", cover.size > 0 ? ".\n" : "", explanation_text(&note));
	if (r < 0 || list.error || cover.error)
		return log_oom();

	report_put_page(&list, "History report", (const char *)cover.data, out);
	return out->error ? log_oom() : 0;
}
