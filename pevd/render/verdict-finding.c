/* SPDX-License-Identifier: GPL-2.0 */
#include "render/verdict.h"

#include <inttypes.h>
#include <math.h>

#include "model/format.h"

/* The innermost are the ones that say most. The JSON lists all that these cut short. */
#define MAX_FRAMES 24
#define MAX_MACHINES 8
#define MAX_GROUPS 8

static const char *const states[] = {
	[ACTIVITY_RAN] = "running",
	[ACTIVITY_WAITED_FOR_CPU] = "waiting for a CPU",
	[ACTIVITY_BLOCKED] = "asleep",
};

void verdict_put_time(Buffer *out, const char *before, int64_t ns)
{
	char text[AMOUNT_SIZE];

	buffer_printf(out, "%s%s%s", before, or_zero(ns) < 0 ? "-" : "",
		      format_ns(text, llabs(or_zero(ns))));
}

static const char *name_of(const Machine *machine)
{
	return machine->hostname ?: machine->machine_id ?: "[unknown]";
}

static void put_more(size_t n, size_t most, Buffer *out)
{
	if (n > most)
		buffer_printf(out, " and %zu more", n - most);
}

void verdict_put_machines(Machines machines, size_t most, Buffer *out)
{
	for (size_t i = 0; i < MIN(machines.n, most); i++)
		buffer_printf(out, "%s%s", i > 0 ? ", " : "", name_of(machines.items[i]));
	put_more(machines.n, most, out);
}

static void put_cause(const Culprit *c, Buffer *out)
{
	buffer_printf(out, "wait for %s (%s)%s%s%s", c->name, c->cause_kind, c->unit ? " in " : "",
		      c->unit ?: "", c->phase == PHASE_INITRD ? " in the initramfs" : "");
}

static void put_subject(const Finding *f, Buffer *out)
{
	const Culprit *c = &f->culprit;

	if (c->kind == OWNER_CAUSE) {
		buffer_printf(out, "The %s", f->is_new ? "new " : "");
		put_cause(c, out);
		return;
	}

	if (!isnan(f->pace))
		buffer_printf(out, "Everything is %.2f times as slow, and the %s phase", f->pace,
			      phase_name(c->phase));
	else if (c->kind == OWNER_PHASE)
		buffer_printf(out, "The %s phase", c->name);
	else
		buffer_printf(out, "The %s%s %s%s", f->is_new ? "new " : "",
			      owner_kind_name(c->kind), c->name,
			      c->phase == PHASE_INITRD ? " in the initramfs" : "");
}

static void put_size(const Finding *f, Buffer *out)
{
	bool is_cpu = f->culprit.measure != MEASURE_TIME;

	if (f->unfinished) {
		verdict_put_time(out, " had not finished after ", f->candidate);
	} else {
		verdict_put_time(out, is_cpu ? " used " : " took ", f->candidate);
		buffer_printf(out, "%s", is_cpu ? " of CPU time" : "");
	}

	if (!f->unfinished && !f->is_new && known(f->baseline)) {
		verdict_put_time(out, ", not ", f->baseline);
		verdict_put_time(out, or_zero(f->culprit.change) < 0 ? " (" : " (+",
				 f->culprit.change);
		buffer_printf(out, ")");
	}
	if (known(f->budget))
		verdict_put_time(out, ", against a budget of ", f->budget);
}

void verdict_put_headline(const Finding *f, Buffer *out)
{
	if (f->culprit.kind == OWNER_COUNT) {
		buffer_printf(out,
			      "The count of %s is %" PRId64 ", against a budget of %" PRId64 ".",
			      f->culprit.name, f->candidate, f->budget);
		return;
	}

	put_subject(f, out);
	put_size(f, out);
	if (activity_name(f->activity) && f->culprit.kind != OWNER_CAUSE)
		buffer_printf(out, ": it was %s", states[f->activity]);
	buffer_printf(out, ".");
}

void verdict_put_onset(const Finding *f, Buffer *out)
{
	char date[DATE_SIZE];

	buffer_printf(out, "It has %s since boot %s",
		      f->since.is_drift ? "drifted up" : "been slow", f->since.boot_id);
	if (known(f->since.realtime))
		buffer_printf(out, " of %s", format_date(date, f->since.realtime));
	buffer_printf(out, "%s.", f->since.or_earlier ? ", or earlier" : "");
}

/* As in folded stacks. */
static void put_frame(const char *name, Buffer *out)
{
	for (; *name; name++)
		buffer_printf(out, *name == ';' ? "\\x%02x" : "%c", *name);
}

void verdict_put_stack(const Finding *f, Buffer *out)
{
	put_frame(f->stack.task ?: "", out);
	FOR_EACH(frame, f->stack.frames) {
		buffer_printf(out, ";");
		put_frame(*frame, out);
	}
}

static void put_frames(const GrownStack *stack, Buffer *out)
{
	size_t n = stack->frames.n, last = n > MAX_FRAMES ? n - MAX_FRAMES : 0;

	buffer_printf(out, "  Where the task %s was %s", stack->task,
		      states[streq(stack->event, "cpu_clock") ? ACTIVITY_RAN : ACTIVITY_BLOCKED]);
	verdict_put_time(out, " for ", stack->change);
	buffer_printf(out, " %s%s\n", stack->is_whole ? "in all" : "more",
		      n > 0 ? ", innermost first:" : ".");

	while (n-- > last)
		buffer_printf(out, "    %s\n", stack->frames.items[n]);
	if (last > 0)
		buffer_printf(out, "    and %zu more\n", last);
	if (stack->is_cut)
		buffer_printf(out, "    and callers that are not known\n");
}

static void put_whereabouts(const Finding *f, Buffer *out)
{
	const Whereabouts *where = &f->where;

	buffer_printf(out, "  %s %zu machine%s", f->is_suspect ? "Suspected on" : "On",
		      where->machines.n, where->machines.n == 1 ? "" : "s");
	for (size_t i = 0; i < MIN(where->groups.n, (size_t)MAX_GROUPS); i++)
		buffer_printf(out, "%s%" PRId64,
			      i > 0		   ? ", " :
			      where->groups.n == 1 ? " of group " :
						     " of groups ",
			      where->groups.items[i]);
	put_more(where->groups.n, MAX_GROUPS, out);
	buffer_printf(out, ": ");
	verdict_put_machines(where->machines, MAX_MACHINES, out);
	buffer_printf(out, ".\n");

	if (where->machines.n > 1 && f->example)
		buffer_printf(out, "  The figures are those of %s.\n", name_of(f->example));
	FOR_EACH(change, f->changes)
		buffer_printf(out, "  What changed: %s\n", change->text);
}

static void put_effect(const Culprit *effect, Buffer *out)
{
	bool is_phase = effect->kind == OWNER_PHASE;

	buffer_printf(out, "  With it: %s", effect->kind > OWNER_UNIT ? "the " : "");
	if (effect->kind == OWNER_CAUSE)
		put_cause(effect, out);
	else
		buffer_printf(out, "%s%s", effect->name, is_phase ? " phase" : "");

	verdict_put_time(out, " +", effect->change);
	buffer_printf(out, "%s\n", effect->measure != MEASURE_TIME ? " of CPU time" : "");
	if (effect->text)
		buffer_printf(out, "    %s\n", effect->text);
}

void verdict_put_finding(const Finding *f, Buffer *out)
{
	verdict_put_headline(f, out);
	buffer_printf(out, "\n");

	if (f->culprit.text)
		buffer_printf(out, "  %s\n", f->culprit.text);
	if (f->since.boot_id) {
		buffer_printf(out, "  ");
		verdict_put_onset(f, out);
		buffer_printf(out, "\n");
	}
	if (f->where.machines.n > 0)
		put_whereabouts(f, out);
	if (f->largest)
		buffer_printf(out, "  Its largest part is %s.\n", f->largest);
	if (f->stack.event)
		put_frames(&f->stack, out);

	FOR_EACH(effect, f->effects)
		put_effect(effect, out);
}
