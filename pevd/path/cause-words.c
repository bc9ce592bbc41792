/* SPDX-License-Identifier: GPL-2.0 */
/* The path's causes, in words. */
#include "path/path.h"

#define MIN_POLLS 3

const char *const cause_kind_names[] = {
	[CAUSE_UNKNOWN] = "unknown", [CAUSE_COMMAND] = "command",   [CAUSE_GENERATOR] = "generator",
	[CAUSE_HELPER] = "helper",   [CAUSE_DEVICE] = "device",	    [CAUSE_DISK] = "disk",
	[CAUSE_DRIVER] = "driver",   [CAUSE_INITCALL] = "initcall", [CAUSE_MODULE] = "module",
	[CAUSE_ASYNC] = "async",     [CAUSE_WORK] = "work",	    [CAUSE_KERNEL] = "kernel",
	[CAUSE_SYSTEMD] = "systemd",
};

const char *path_cause_name(const Path *p, const Cause *cause)
{
	return graph_name(&p->graph, graph_cause(&p->graph, cause->id)->name);
}

const char *path_cause_unit(const Path *p, const Cause *cause)
{
	return graph_name(&p->graph, graph_cause(&p->graph, cause->id)->unit);
}

static Manner main_manner(const Cause *cause)
{
	Manner most = 0;

	for (Manner manner = 1; manner < N_MANNERS; manner++)
		if (cause->manners[manner].time > cause->manners[most].time)
			most = manner;

	return most;
}

static uint32_t main_node(const Cause *cause)
{
	return cause->manners[main_manner(cause)].node;
}

const char *path_cause_stack(const Path *p, const Cause *cause)
{
	return main_manner(cause) == MANNER_ASLEEP ? graph_stack(&p->graph, main_node(cause)) :
						     NULL;
}

/* The process that systemd started, and that this node's descends from. */
static int64_t started_pid(const Graph *g, uint32_t n)
{
	int32_t started = graph_role(g, n)->started;

	return started < 0 ? UNKNOWN : graph_actor_at(g, started)->pid;
}

BootSource path_cause_source(const Path *p, const Cause *cause)
{
	const Graph *g = &p->graph;
	const BootPhase *initrd = boot_phase(g->boot, PHASE_INITRD);
	BootSource source = { .pid = UNKNOWN };

	/* The initramfs's files are gone. */
	if (initrd && graph_boot_time(g, g->nodes[main_node(cause)].slice.start) < initrd->end &&
	    boot_phase(g->boot, PHASE_USERSPACE))
		return source;

	switch (graph_cause(g, cause->id)->kind) {
	case CAUSE_COMMAND:
		return (BootSource){ path_cause_unit(p, cause),
				     .pid = started_pid(g, main_node(cause)) };
	case CAUSE_HELPER:
		source.name = path_cause_name(p, cause);
		break;
	case CAUSE_DEVICE:
		/* The root's units are made from the kernel's command line. */
		if (!job_wants_root(graph_name(g, cause->wanted_by) ?: ""))
			source.name = graph_name(g, cause->wanted_by);
		break;
	case CAUSE_SYSTEMD:
		source.name = path_cause_unit(p, cause);
		break;
	default:
		break;
	}

	return source;
}

static BootSource find_source(const Path *p, const Cause *cause)
{
	BootSource wanted = path_cause_source(p, cause);

	FOR_EACH(source, p->graph.boot->sources)
		if (wanted.name && streq(source->name, wanted.name) &&
		    (source->pid == wanted.pid || !wanted.file)) {
			wanted.file = source->file;
			wanted.setting = source->pid == wanted.pid ? source->setting :
								     wanted.setting;
		}

	return wanted;
}

static const char *device_of(const Graph *g, uint32_t n)
{
	return graph_actor_at(g, graph_role(g, n)->device)->device;
}

static void say_subject(Path *p, const Cause *cause, BootSource source, Buffer *out)
{
	static const char *const forms[] = {
		[CAUSE_GENERATOR] = "the generator ",
		[CAUSE_HELPER] = "udev's helper ",
		[CAUSE_DRIVER] = "the driver ",
		[CAUSE_INITCALL] = "the initcall ",
		[CAUSE_MODULE] = "loading the module ",
		[CAUSE_ASYNC] = "the kernel's asynchronous call ",
		[CAUSE_WORK] = "the kernel's work item ",
		[CAUSE_KERNEL] = "the kernel, in ",
		[CAUSE_SYSTEMD] = NULL,
	};
	const char *name = path_cause_name(p, cause), *unit = path_cause_unit(p, cause);
	CauseKind kind = graph_cause(&p->graph, cause->id)->kind;
	const char *device = device_of(&p->graph, main_node(cause));

	if (kind == CAUSE_COMMAND && unit && source.setting)
		buffer_printf(out, "%s, whose %s= runs %s", unit, source.setting, name);
	else if (kind == CAUSE_COMMAND)
		buffer_printf(out, "%s%s%s", unit ?: "", unit ? ", which runs " : "", name);
	else if (kind != CAUSE_SYSTEMD)
		buffer_printf(out, "%s%s", forms[kind], name);
	else if (streq(name, SYSTEMD_JOB_CAUSE))
		buffer_printf(out, "systemd, starting %s", unit ?: "a unit");
	else if (streq(name, SYSTEMD_TIMER_CAUSE))
		buffer_printf(out,
			      "systemd, holding back %s until a timer ran out, as for RestartSec=",
			      unit ?: "a unit");
	else if (streq(name, SYSTEMD_REQUEST_CAUSE) && unit)
		buffer_printf(out, "systemd, answering %s", unit);
	else
		buffer_printf(out, "systemd,%s", strchr(name, ' '));

	if (device && (kind == CAUSE_HELPER || kind == CAUSE_DRIVER))
		buffer_printf(out, " %s %s", kind == CAUSE_HELPER ? "for" : "probing", device);
}

/* Of a script, it names the program that slept, unless that says no more. */
static const char *say_sleeper(Graph *g, uint32_t n)
{
	const BootActor *actor = graph_actor(g, n);

	return actor->kind == ACTOR_PROGRAM && actor->file && !endswith(actor->file, "/sleep") &&
			       graph_role(g, n)->program != (int32_t)g->nodes[n].slice.actor ?
		       arena_printf(&g->arena, "Its child %s", basename(actor->file)) :
		       "It";
}

static void say_manner(Path *p, const Cause *cause, Buffer *out)
{
	Manner manner = main_manner(cause);
	uint32_t n = cause->manners[manner].node, waiter = cause->manners[manner].waiter;
	Graph *g = &p->graph;
	bool is_systemd = graph_cause(g, cause->id)->kind == CAUSE_SYSTEMD;

	if (manner == MANNER_HOGGING) {
		buffer_printf(out, ". It had the CPU that %s was waiting for",
			      path_say_task(g, waiter));
		return;
	}

	if (manner == MANNER_ASLEEP && cause->n_polls >= MIN_POLLS &&
	    2 * cause->poll * cause->n_polls > cause->manners[manner].time)
		buffer_printf(out, ". It polled: it slept %u times, for about %.3g s each",
			      cause->n_polls, (double)cause->poll / NSEC_PER_SEC);
	else if (manner == MANNER_ASLEEP && !streq(path_cause_name(p, cause), SYSTEMD_TIMER_CAUSE))
		buffer_printf(out, ". %s %s asleep %s", say_sleeper(g, n),
			      g->nodes[n].slice.input == INPUT_ASLEEP ? "is still" : "was",
			      path_say_sleep(g, n, cause->id));
	else if (manner == MANNER_RUNNING && !is_systemd)
		buffer_printf(out, ". It was running");

	if (waiter && !is_systemd && graph_cause(g, cause->id)->kind != CAUSE_KERNEL)
		buffer_printf(out, ", while %s waited %s",
			      graph_name(g, graph_role(g, waiter)->unit),
			      graph_sleep_kind(g, waiter) == SLEEP_POLL ||
					      graph_sleep_kind(g, waiter) == SLEEP_CHILD ||
					      !graph_stack(g, waiter) ?
				      "for it" :
				      sleep_words(&g->arena, graph_stack(g, waiter)));
}

static void say_device(Path *p, const Cause *cause, Buffer *out)
{
	Graph *g = &p->graph;
	const char *wanting = graph_name(g, cause->wanted_by);
	const Job *job = graph_find_job(g, graph_cause(g, cause->id)->unit, p->end);

	buffer_printf(out, "%s, which %s", path_name_device(&g->arena, path_cause_name(p, cause)),
		      !job || !known(job->is.end)	  ? "has not come" :
		      job_has_result(&job->is, "timeout") ? "never came" :
							    "came late");
	if (wanting)
		buffer_printf(out, ". %s wants it", wanting);
}

static const char *find_hint(Path *p, const Cause *cause)
{
	const char *name = path_cause_name(p, cause), *stack = path_cause_stack(p, cause) ?: "";
	const char *wanting = graph_name(&p->graph, cause->wanted_by) ?: "";
	Arena *arena = &p->graph.arena;

	switch (graph_cause(&p->graph, cause->id)->kind) {
	case CAUSE_INITCALL:
		return arena_printf(arena, "initcall_blacklist=%s", name);
	case CAUSE_MODULE:
		return arena_printf(arena, "modprobe.blacklist=%s", name);
	case CAUSE_DRIVER:
		return graph_role(&p->graph, main_node(cause))->initcall < 0 ?
			       NULL :
			       arena_printf(arena, "driver_async_probe=%s", name);
	case CAUSE_ASYNC:
		return streq(name, "do_populate_rootfs") ? "the size of the initramfs" : NULL;
	case CAUSE_KERNEL:
		if (strstr(stack, "prepare_namespace"))
			return "root=, rootwait and rootdelay=";
		return streq(name, "start_kernel") || streq(name, "kernel_init") ?
			       "pevctl top --phase kernel" :
			       NULL;
	case CAUSE_DEVICE:
		return job_wants_root(wanting) ? "root=" : NULL;
	default:
		return NULL;
	}
}

const char *path_cause_text(Path *p, const Cause *cause)
{
	CauseKind kind = graph_cause(&p->graph, cause->id)->kind;
	CLEANUP(buffer_clear) Buffer text = {};
	BootSource source = find_source(p, cause);
	const char *hint = source.file ?: find_hint(p, cause);

	if (kind == CAUSE_DEVICE) {
		say_device(p, cause, &text);
	} else if (kind == CAUSE_DISK) {
		buffer_printf(&text, "the disk %s. The longest wait for it was that of %s",
			      path_cause_name(p, cause),
			      path_say_task(&p->graph, main_node(cause)));
	} else {
		say_subject(p, cause, source, &text);
		say_manner(p, cause, &text);
	}

	buffer_printf(&text, "%s%s.", hint ? ". Look at " : "", hint ?: "");
	p->graph.arena.error = p->graph.arena.error ?: text.error;
	return arena_copy(&p->graph.arena, text.error ? "" : (char *)text.data);
}
