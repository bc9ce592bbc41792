/* SPDX-License-Identifier: GPL-2.0 */
#include "render/verdict.h"

#include <inttypes.h>

#define MAX_MACHINES 8

static const char *plural(size_t n)
{
	return n == 1 ? "" : "s";
}

/* Ends a line. Only in a fleet are there any. */
static void put_machines(Machines machines, Buffer *out)
{
	buffer_printf(out, "%s", machines.n > 0 ? ", on " : "");
	verdict_put_machines(machines, 3, out);
	buffer_printf(out, "\n");
}

static void put_budgets(const Verdict *v, Buffer *out)
{
	static const char *const whys[] = {
		[BUDGET_NEVER] = "no boot has had it",
		[BUDGET_ABSENT] = "the boots judged have no figure for it",
		[BUDGET_UNAVAILABLE] = "this machine does not measure it",
	};

	FOR_EACH(b, v->budgets) {
		buffer_printf(out, "%s  %s", b == v->budgets.items ? "\nOver budget:\n" : "",
			      b->name);
		if (b->kind == BUDGET_COUNT) {
			buffer_printf(out, ": %" PRIu64 ", limit %" PRIu64, b->value, b->limit);
		} else {
			verdict_put_time(out, ": ", (int64_t)b->value);
			verdict_put_time(out, ", limit ", (int64_t)b->limit);
		}
		put_machines(b->where.machines, out);
	}

	FOR_EACH(b, v->unused_budgets)
		buffer_printf(out, "%s  %s %s: %s\n",
			      b == v->unused_budgets.items ? "\nUnused budgets:\n" : "",
			      budget_kind_name(b->kind), b->name, whys[b->why]);
}

void verdict_put_gaps(UnwatchedList gaps, Buffer *out)
{
	FOR_EACH(gap, gaps) {
		buffer_printf(out, "%s  %s, %s",
			      gap == gaps.items ? "\nGaps, summed over the CPUs:\n" : "", gap->name,
			      gap->in_count ? "so its count is too low" : "in its samples only");
		verdict_put_time(out, ": ", gap->before);
		verdict_put_time(out, " -> ", gap->after);
		put_machines(gap->machines, out);
	}
}

static void put_sizes(const Verdict *v, Buffer *out)
{
	buffer_printf(out, "%zu machine%s, %zu boot%s", v->n_machines, plural(v->n_machines),
		      v->n_boots, plural(v->n_boots));
}

static void put_extent(const Verdict *v, Buffer *out)
{
	if (v->groups.n > 0) {
		buffer_printf(out, "Compared like with like in %zu group%s: ", v->groups.n,
			      plural(v->groups.n));
		put_sizes(v, out);
		buffer_printf(out, ".");
	} else {
		buffer_printf(out, "Compared %zu boot%s with a baseline of %zu.", v->candidates.n,
			      plural(v->candidates.n), v->baseline.n);
	}

	if (v->left_out.unreadable > 0)
		buffer_printf(out, " Records that could not be read: %zu.", v->left_out.unreadable);
	buffer_printf(out, "\n");
}

static void put_group(const Verdict *group, Buffer *out)
{
	buffer_printf(out, "\nGroup %zu: %s. %s\n  ", group->group, outcome_name(group->outcome),
		      group->reason);
	put_sizes(group, out);
	buffer_printf(out, ": %s\n", group->kind);

	if (group->unconfirmed.n > 0) {
		buffer_printf(out, "  Slower, but by no more than chance gives among so many: ");
		verdict_put_machines(group->unconfirmed, MAX_MACHINES, out);
		buffer_printf(out, ".\n");
	}
}

void verdict_put_text(const Verdict *v, Buffer *out)
{
	buffer_printf(out, "%s: %s\n", outcome_name(v->outcome), v->reason);
	put_extent(v, out);

	FOR_EACH(finding, v->findings) {
		buffer_printf(out, "\n");
		verdict_put_finding(finding, out);
	}

	put_budgets(v, out);
	FOR_EACH(change, v->changes)
		buffer_printf(out, "%s  %s\n",
			      change == v->changes.items ? "\nWhat changed:\n" : "", change->text);
	verdict_put_gaps(v->gaps, out);
	FOR_EACH(group, v->groups)
		put_group(group, out);

	if (v->findings.n > 0 && v->findings.items->since.boot_id)
		buffer_printf(
			out,
			"\nThis is reported until it is gone, or until you run pevctl accept.\n");
}
