/* SPDX-License-Identifier: GPL-2.0 */

/*
 * For each cause, one typical machine goes through the last steps of an ordinary check. What those
 * find to be its effects there are taken for its effects on the other machines that have it.
 */

#include <math.h>

#include "base/log.h"
#include "check/fleet-parts.h"
#include "history/changes.h"

/* Reading the stacks for a machine takes a hundred times as long as reading a record. */
#define MAX_WITH_STACKS 16

/* A group's hits of one cause, smallest first. */
typedef struct Case {
	Hit **hits;
	size_t n;
	OwnerKind kind;
	double weight;
	json_object *finding;
} Case;

typedef struct Inquiry {
	Fleet *fleet;
	Group *group;
	Buffer hits, cases;
} Inquiry;

static void inquiry_clear(Inquiry *q)
{
	buffer_clear(&q->hits);
	buffer_clear(&q->cases);
}

/* This time the checksum is reached. Returns 0 if the record is skipped. */
static int add_record(Fleet *fleet, Boots *boots, FleetBoot *boot, bool stacks)
{
	BootRecord *record;

	if (boot->damaged)
		return 0;
	if (boot_record_read_or_skip(boot->entry->path, BOOT_RECORD_OWNERS, &record) < 0) {
		boot->damaged = true;
		fleet->n_unreadable++;
		return 0;
	}

	if (!stacks) {
		json_set(record->json, "functions", json_object_new_object());
		json_set(record->json, "recorded", json_object_new_array());
		json_set(record->json, "profile",
			 json_tokener_parse(
				 "{\"events\":[],\"names\":[],\"calls\":[],\"samples\":[]}"));
		record->part = BOOT_RECORD_ALL;
		record->stamp = 0;
	}

	return boots_add(boots, record);
}

int fleet_read_member(Fleet *fleet, const Group *group, Member *member, size_t n, bool stacks,
		      Comparison *out)
{
	size_t first = member_length(member) - n, end = MIN(first, member->n_before), n_peers = 0;
	FleetBoot *peers[USUAL_BEFORE];
	int r = 0;

	/* Its own come last, so that what has changed is what has changed on it. */
	if (end < MIN_BASELINE)
		n_peers = fleet_peers(fleet, group, member, member, peers,
				      stacks ? USUAL_BEFORE - end : MIN_BASELINE - end);
	for (size_t i = 0; i < n_peers && r == 0; i++)
		r = add_record(fleet, &out->baseline, peers[i], stacks);
	for (size_t i = end - MIN(end, stacks ? USUAL_BEFORE : MIN_BASELINE); i < end && r == 0;
	     i++)
		r = add_record(fleet, &out->baseline, &member->boots[i], stacks);
	for (size_t i = first; i < first + n && r == 0; i++)
		r = add_record(fleet, &out->candidates, &member->boots[i], stacks);

	return r;
}

static int compare_hits(const void *left, const void *right)
{
	const Hit *a = *(Hit *const *)left, *b = *(Hit *const *)right;

	return COMPARE(a->cause, b->cause) ?: COMPARE(a->size, b->size) ?: COMPARE(a, b);
}

/* Likely causes before likely effects. */
static int compare_cases(const void *left, const void *right)
{
	const Case *a = left, *b = right;

	return COMPARE(a->kind == OWNER_PHASE, b->kind == OWNER_PHASE) ?:
		       COMPARE(b->weight, a->weight)		       ?:
									 COMPARE(a->hits, b->hits);
}

/*
 * Some machines are far out in the same time by chance, and mostly by much less. Others fall just
 * short of the fleet's test, but pass their own and have the same cause.
 */
static void add_case(Inquiry *q, Hit **hits, size_t n)
{
	Case c = { hits, n, fleet_cause(q->fleet, hits[0]->cause)->kind, 0, NULL };
	double total = 0, typical = 0;

	for (size_t i = 0; i < n; i++)
		total += hits[i]->proof > PROOF_SUSPECT ? hits[i]->size : 0;
	for (size_t i = 0; i < n && total > 0 && c.weight < total / 2; i++)
		if (hits[i]->proof > PROOF_SUSPECT) {
			c.weight += hits[i]->size;
			typical = hits[i]->size;
		}

	c.weight = 0;
	for (size_t i = 0; i < n; i++) {
		Hit *hit = hits[i];

		if (hit->proof == PROOF_SHARED && hit->size < typical / 3)
			hit->proof = PROOF_NONE;
		else if (hit->proof == PROOF_NONE && hit->trial && typical > 0 &&
			 hit->size >= typical / 3)
			hit->proof = PROOF_SUSPECT;
		c.weight += hit->proof > PROOF_NONE ? fmax(hit->size, 1) : 0;
	}

	if (c.weight > 0)
		buffer_put(&q->cases, &c, sizeof(c));
}

static int open_cases(Inquiry *q)
{
	const Group *group = q->group;
	Hit **hits;
	size_t n;

	for (const Member *m = group->members; m < group->members + group->n_members; m++)
		for (size_t i = 0; i < m->n_hits; i++)
			buffer_put(&q->hits, &(Hit *){ &m->hits[i] }, sizeof(Hit *));
	if (q->hits.size == 0)
		return q->hits.error;

	hits = ITEMS(q->hits, Hit *);
	n = N_ITEMS(q->hits, Hit *);
	qsort(hits, n, sizeof(*hits), compare_hits);
	for (size_t i = 0, end = 0; i < n; i = end) {
		while (end < n && hits[end]->cause == hits[i]->cause)
			end++;
		add_case(q, hits + i, end - i);
	}

	if (q->cases.size > 0)
		qsort(q->cases.data, N_ITEMS(q->cases, Case), sizeof(Case), compare_cases);
	return q->hits.error ?: q->cases.error;
}

static bool is_open(const Hit *hit)
{
	return hit->proof > PROOF_NONE && !hit->explained;
}

/* The middle one of those that are left, and a confirmed one if there is any. */
static Hit *typical_hit(Inquiry *q, Case *c)
{
	size_t n_open = 0, n_confirmed = 0, n_explained = 0, skip;

	for (size_t i = 0; i < c->n; i++)
		n_explained += c->hits[i]->explained;
	if (n_explained > 0 && !fleet_is_still_shared(q->fleet, q->group, c->hits[0]->cause))
		for (size_t i = 0; i < c->n; i++)
			if (c->hits[i]->proof == PROOF_SHARED && !c->hits[i]->explained)
				c->hits[i]->proof = PROOF_NONE;

	for (size_t i = 0; i < c->n; i++) {
		n_open += is_open(c->hits[i]);
		n_confirmed += is_open(c->hits[i]) && c->hits[i]->proof > PROOF_SUSPECT;
	}

	skip = (n_confirmed ?: n_open) / 2;
	for (size_t i = 0; i < c->n; i++)
		if (is_open(c->hits[i]) &&
		    (n_confirmed == 0 || c->hits[i]->proof > PROOF_SUSPECT) && skip-- == 0)
			return c->hits[i];

	return NULL;
}

static bool is_owner(const Fleet *fleet, uint32_t cause, const Metrics *m, uint32_t id)
{
	const struct OwnerKey *a = fleet_cause(fleet, cause), *b = &metrics_owner(m, id)->key;

	return a->kind == b->kind && a->unit_phase == b->unit_phase &&
	       streq(pool_get(&fleet->names, a->name), metrics_name(m, id));
}

static void add_finding(const Fleet *fleet, Findings *f, const Hit *hit)
{
	const Metrics *m = f->metrics;

	for (uint32_t id = 0; id < m->owners.n; id++) {
		Finding *finding;
		double rise, size;
		bool is_budget;

		if (!is_owner(fleet, hit->cause, m, id))
			continue;

		rise = metrics_candidate(m, id, hit->measure) -
		       metrics_baseline(m, id, hit->measure);
		is_budget = hit->proof == PROOF_OWN && !hit->trial && !hit->unfinished;
		size = rise > 0 && isnan(hit->budget) ? rise : fmax(rise, hit->size);

		finding = findings_add(f, id, hit->measure, size);
		if (is_budget && finding->size == size)
			finding->is_excess = !(rise >= size / 2);
		if (finding->measure == hit->measure)
			finding->noise = fmax(finding->noise, hit->noise);
		finding->p_value = fmin(finding->p_value, hit->p_value);
		finding->budget = fmin(finding->budget, hit->budget);
		finding->unfinished |= hit->unfinished;
		finding->stuck = fmax(finding->stuck, hit->stuck);
	}
}

static Case *case_of(const Inquiry *q, const Member *member, const Metrics *m, uint32_t owner)
{
	for (size_t i = 0; i < member->n_hits; i++) {
		uint32_t cause = member->hits[i].cause;

		if (!is_owner(q->fleet, cause, m, owner))
			continue;

		for (size_t k = 0; k < N_ITEMS(q->cases, Case); k++)
			if (ITEMS(q->cases, Case)[k].hits[0]->cause == cause)
				return ITEMS(q->cases, Case) + k;
	}

	return NULL;
}

/* Returns the strongest proof among the member's hits of the cause. */
static Proof close_hits(Member *member, uint32_t cause)
{
	Proof proof = PROOF_NONE;

	for (size_t i = 0; i < member->n_hits; i++)
		if (member->hits[i].cause == cause) {
			proof = MAX(proof, member->hits[i].proof);
			member->hits[i].explained = true;
		}

	return proof;
}

static void open_finding(Inquiry *q, Case *c, json_object *item, const Hit *example,
			 const Comparison *comparison)
{
	const Boots *old = &comparison->baseline, *new = &comparison->candidates;
	const FleetBoot *latest = &example->member->boots[member_length(example->member) - 1];

	if (latest->onset && latest->cause == c->hits[0]->cause) {
		json_share(item, "since", json_get(latest->onset, "since"));
		json_share(item, "drift", json_get(latest->onset, "drift"));
	}

	c->finding = json_append(q->group->findings, json_object_get(item));
	json_set(item, "confirmed", json_object_new_boolean(false));
	json_set(item, "machines", json_object_new_array());
	json_share(item, "example", example->member->json);
	json_set(item, "changes",
		 old->n > 0 ? changes_between(old->records[old->n - 1], new->records[new->n - 1]) :
			      json_object_new_array());

	buffer_put(&q->group->sources,
		   &(Source){ item, c->hits[0]->cause, example->member, example->n_boots },
		   sizeof(Source));
}

/* Each machine that has the cause is added to its finding, and has its effects explained. */
static void close_case(Inquiry *q, Case *c, const Findings *f, const Finding *root,
		       const Member *example)
{
	CLEANUP(buffer_clear) Buffer effects = {};

	for (const Finding *effect = f->items; effect < f->items + f->n; effect++) {
		const Case *other = effect->cause == root ?
					    case_of(q, example, f->metrics, effect->owner) :
					    NULL;

		if (other)
			buffer_put(&effects, &other->hits[0]->cause, sizeof(uint32_t));
	}

	for (size_t i = c->n; i-- > 0;) {
		Hit *hit = c->hits[i];
		Proof proof = PROOF_NONE;

		if (hit->proof == PROOF_NONE)
			continue;
		if (!hit->explained) {
			json_append(json_get(c->finding, "machines"),
				    json_object_get(hit->member->json));
			proof = close_hits(hit->member, hit->cause);
		}

		for (size_t k = 0; k < N_ITEMS(effects, uint32_t); k++) {
			Proof more = close_hits(hit->member, ITEMS(effects, uint32_t)[k]);

			proof = MAX(proof, more);
		}
		if (proof > PROOF_SUSPECT)
			json_set(c->finding, "confirmed", json_object_new_boolean(true));
	}
}

static bool has_open_hit(const Member *member, uint32_t cause)
{
	for (size_t i = 0; i < member->n_hits; i++)
		if (member->hits[i].cause == cause && is_open(&member->hits[i]))
			return true;

	return false;
}

static int examine(Inquiry *q, const Hit *example)
{
	CLEANUP(comparison_clear) Comparison comparison = {};
	CLEANUP(json_object_putp) json_object *items = NULL;
	CLEANUP(metrics_freep) Metrics *m = NULL;
	CLEANUP(findings_clear) Findings f = {};
	Member *member = example->member;
	size_t n_roots = 0;
	int r = fleet_read_member(q->fleet, q->group, member, example->n_boots,
				  q->fleet->n_explained++ < MAX_WITH_STACKS, &comparison);

	/* What a damaged record seemed to show is no finding. */
	if (r != 0 || comparison.candidates.n < example->n_boots)
		return r;

	r = metrics_new(&comparison, &m);
	if (r != 0)
		return r;
	if (findings_init(&f, m) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	/* What was in fewer boots than the example may not show in their median. */
	for (size_t i = 0; i < member->n_hits; i++)
		if (member->hits[i].proof > PROOF_NONE &&
		    (2 * member->hits[i].n_boots > example->n_boots ||
		     member->hits[i].cause == example->cause))
			add_finding(q->fleet, &f, &member->hits[i]);

	/* A profile that cannot be read has been named, and only costs the stack. */
	(void)findings_explain(&f);
	if (findings_link(&f) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	items = findings_describe(&f);
	for (const Finding *root = f.items; root < f.items + f.n; root++) {
		json_object *item = root->cause ? NULL : json_at(items, n_roots++);
		Case *c = item ? case_of(q, member, m, root->owner) : NULL;

		if (c && !c->finding && has_open_hit(member, c->hits[0]->cause))
			open_finding(q, c, item, example, &comparison);
		if (c && c->finding)
			close_case(q, c, &f, root, member);
	}

	return 0;
}

static void list_unconfirmed(Group *group)
{
	for (const Member *m = group->members; m < group->members + group->n_members; m++) {
		bool alone = false, named = false;

		for (size_t i = 0; i < m->n_hits; i++) {
			alone = alone || m->hits[i].trial;
			named = named || m->hits[i].explained;
		}
		if (alone && !named)
			json_append(group->unconfirmed, json_object_get(m->json));
	}
}

int fleet_explain(Fleet *fleet, Group *group)
{
	CLEANUP(inquiry_clear) Inquiry q = { .fleet = fleet, .group = group };
	int r = open_cases(&q) < 0 ? log_error(-ENOMEM, "Out of memory.") : 0;

	for (size_t i = 0; i < N_ITEMS(q.cases, Case) && r == 0; i++) {
		Hit *hit;

		while (r == 0 && (hit = typical_hit(&q, ITEMS(q.cases, Case) + i))) {
			r = examine(&q, hit);
			if (!hit->explained)
				hit->proof = PROOF_NONE;
		}
	}

	list_unconfirmed(group);
	return r ?: group->sources.error ? log_error(-ENOMEM, "Out of memory.") : 0;
}
