/* SPDX-License-Identifier: GPL-2.0 */
#include "render/report.h"

#include "base/log.h"
#include "render/report-parts.h"
#include "render/verdict.h"

/*
 * A page cannot chart thousands of boots. After a fleet's overview it has those of a few machines:
 * first the ones that the findings' figures come from, and then one of each other group.
 */
#define MAX_SHOWN 12

typedef struct Page {
	Check *check;
	Buffer groups, text;
	const Member *shown[MAX_SHOWN];
	size_t n_shown;
} Page;

static void page_clear(Page *p)
{
	buffer_clear(&p->groups);
	buffer_clear(&p->text);
}

static void group_clear(ReportGroup *g)
{
	arena_clear(&g->arena);
}

static void put_lacks(const ReportGroup *g, Buffer *out)
{
	const char *heading = "\nGaps in the records:\n";
	size_t n = g->metrics->sizes.boots;

	for (size_t i = n; i-- > 0;)
		FOR_EACH(lack, g->lacks[i])
			if (i + 1 == n || lack->is_loss) {
				buffer_printf(out, "%s  Boot %.8s: %s\n", heading,
					      g->metrics->boots[i]->id, lack->text);
				heading = "";
			}
}

static int add_machine(Page *p)
{
	const Verdict *v = &p->check->verdict;
	CLEANUP(group_clear)
	ReportGroup g = { .metrics = p->check->trial.metrics, .findings = v->findings };
	int r = report_put_group(&g, json_of_verdict(v, true), &p->groups);

	put_lacks(&g, &p->text);
	return r;
}

/* The page is made to be passed on. */
static json_object *without_machine_ids(json_object *value)
{
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = json_length(value); i-- > 0;)
			if (streq(json_string(json_at(value, i), "what"), "machine_id"))
				json_object_array_del_idx(value, i, 1);
			else
				without_machine_ids(json_at(value, i));
	} else if (json_object_is_type(value, json_type_object)) {
		json_object_object_del(value, "machine_id");
		json_object_object_foreach(value, key, member) {
			(void)key;
			without_machine_ids(member);
		}
	}

	return value;
}

/* The member's boots, with its group's verdict and those of its findings that have their figures. */
static int put_member(Page *p, const Member *member)
{
	const Verdict *group = &p->check->verdict.groups.items[member->group];
	CLEANUP(group_clear) ReportGroup g = {};
	CLEANUP(trial_clear) Trial trial = {};
	json_object *check;
	Verdict *v = &trial.verdict;
	int r = fleet_try(&p->check->fleet, member, false, &g.arena, &trial);

	if (r != 0)
		return r;

	g.metrics = trial.metrics;
	FOR_EACH(finding, group->findings)
		if (finding->source == member)
			list_add(&g.arena, &g.findings, *finding);

	*v = (Verdict){ .outcome = group->outcome,
			.reason = group->reason,
			.findings = g.findings,
			.budgets = group->budgets,
			.gaps = v->gaps,
			.changes = v->changes,
			.candidates = v->candidates,
			.baseline = v->baseline };
	if (g.findings.n > 0 && g.findings.items->is_suspect) {
		v->outcome = OUTCOME_INCONCLUSIVE;
		v->reason = "This machine has only suspects.";
	}

	check = without_machine_ids(json_of_verdict(v, true));
	json_set_number(check, "group", group->group);
	buffer_printf(&p->groups, ",");
	return report_put_group(&g, check, &p->groups);
}

static int show(Page *p, const Member *member, bool unless_its_group_is)
{
	for (size_t i = 0; member && i < p->n_shown; i++)
		if (p->shown[i] == member ||
		    (unless_its_group_is && p->shown[i]->group == member->group))
			return 0;
	if (!member || p->n_shown == MAX_SHOWN)
		return 0;

	p->shown[p->n_shown++] = member;
	return put_member(p, member);
}

/* That of its first finding, or else the one with the longest history. */
static const Member *example_of(const Fleet *fleet, const Verdict *group)
{
	const Member *best = NULL;

	if (group->findings.n > 0 && group->findings.items->source)
		return group->findings.items->source;

	FOR_EACH(member, fleet->members) {
		const Subject *s = member->subject;

		if (member->group + 1 == group->group && !s->is_pooled &&
		    (!best ||
		     s->earlier.n - s->n_lent > best->subject->earlier.n - best->subject->n_lent))
			best = member;
	}

	return best;
}

static int add_fleet(Page *p)
{
	const Verdict *v = &p->check->verdict;
	json_object *overview = json_object_new_object();
	int r = 0;

	json_set(overview, "check", without_machine_ids(json_of_verdict(v, true)));
	report_put_json(overview, &p->groups);

	FOR_EACH(finding, v->findings)
		r = r ?: show(p, finding->source, false);
	FOR_EACH(group, v->groups)
		r = r ?: show(p, example_of(&p->check->fleet, group), true);
	return r;
}

int report_put(Check *check, Buffer *out)
{
	CLEANUP(page_clear) Page p = { .check = check };
	int r;

	verdict_put_text(&check->verdict, &p.text);
	buffer_printf(&p.groups, "[");
	r = check->lineup.is_fleet ? add_fleet(&p) : add_machine(&p);
	buffer_printf(&p.groups, "]");
	if (r != 0)
		return r;
	if (p.groups.error || p.text.error)
		return log_oom();

	report_put_page(&p.groups, "Boot report", (const char *)p.text.data, out);
	return out->error ? log_oom() : 0;
}
