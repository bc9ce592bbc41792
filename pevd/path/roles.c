/* SPDX-License-Identifier: GPL-2.0 */
/* Who each actor is, as far as its name and its descent tell. */
#include "path/graph.h"

#include "model/executor.h"

#define UDEV_UNIT "systemd-udevd.service"

static bool is_among(const char *name, const char *const *names)
{
	while (name && *names && !streq(name, *names))
		names++;

	return name && *names;
}

/* It only runs another program, which is the one to name. */
static bool is_wrapper(const BootActor *program)
{
	static const char *const names[] = {
		"ash",	  "bash", "busybox", "chroot",	"chrt",	   "dash",   "env", "flock",
		"ionice", "nice", "nohup",   "runuser", "setpriv", "setsid", "sh",  "stdbuf",
		"su",	  "sudo", "taskset", "timeout", "unshare", "xargs",  "zsh", NULL,
	};

	/* The number of a descriptor says less than whatever that program runs. */
	return !program->file || startswith(program->file, "/proc/self/fd/") ||
	       is_among(basename(program->file), names);
}

/* These serve the boot even if few ask them. Others are found by how many do; see links.c. */
static bool is_known_server(const BootActor *actor)
{
	static const char *const names[] = { "dbus-broker", "dbus-daemon", "systemd-journal",
					     "systemd-udevd", NULL };

	return (actor->kind == ACTOR_PROGRAM || actor->parent < 0) && is_among(actor->name, names);
}

uint32_t graph_add_name(Graph *g, const char *name)
{
	int id = name ? pool_add(&g->names, name) : 0;

	g->arena.error = g->arena.error ?: MIN(id, 0);
	return MAX(id, 0);
}

uint32_t graph_add_cause(Graph *g, CauseKind kind, const char *name, uint32_t unit)
{
	int id = name && name[0] ?
			 table_add(&g->causes,
				   &(CauseKey){ { kind, graph_add_name(g, name), unit } }) :
			 0;

	g->arena.error = g->arena.error ?: MIN(id, 0);
	return MAX(id, 0);
}

void graph_join(Graph *g, uint32_t node, Point to, uint32_t cause)
{
	list_add(&g->arena, &g->joints, { to, cause });
	if (g->arena.error)
		return;

	g->nodes[node].link = LINK_JOINT;
	g->nodes[node].also = g->joints.n - 1;
}

static void cast_thread(Graph *g, Role *role, const BootActor *actor, const Role *parent)
{
	role->is_started = parent->is_manager;
	if (parent->is_manager || parent->unit != role->unit)
		return;

	role->program = parent->program;
	role->is_helper = parent->is_helper;
	role->is_generator = parent->is_generator;
	role->is_udev_worker = actor->unit && streq(actor->unit, UDEV_UNIT);
}

static void cast_program(Graph *g, Role *role, const BootActor *actor, const Role *parent)
{
	const BootActor *actors = g->boot->waits.actors.items;
	const BootActor *above = parent->program < 0 ? NULL : &actors[parent->program];

	role->thread = parent->thread;
	role->is_started = parent->is_started;
	role->is_helper = parent->is_helper || parent->is_udev_worker;
	role->is_generator = parent->is_generator ||
			     (!role->unit && strstr(actor->file ?: "", "-generators/"));
	role->program = parent->program;
	/* What it does is still systemd's start of the unit. */
	if (actor_is_executor(&g->boot->waits, actor))
		return;

	if (!above || above->pid == 1 || parent->unit != role->unit ||
	    role->is_helper != parent->is_helper || (is_wrapper(above) && !is_wrapper(actor)))
		role->program = (int32_t)(actor - actors);

	if (!role->is_generator || parent->is_generator)
		return;

	for (int32_t i = actor->parent;
	     i >= 0 && !g->roles[i].is_manager && !g->roles[i].runs_generators;
	     i = actors[i].parent)
		g->roles[i].runs_generators = true;
}

/* So that nothing has to climb a long line of descent for each cause. */
static void find_forebears(Graph *g)
{
	FOR_EACH(actor, g->boot->waits.actors) {
		int32_t position = (int32_t)(actor - g->boot->waits.actors.items);
		const Role *parent = actor->parent < 0 ? NULL : &g->roles[actor->parent];
		Role *role = &g->roles[position];

		role->started = role->is_started ? position : parent ? parent->started : -1;
		role->device = role->is_helper && parent && !actor->device ? parent->device :
									     position;
	}
}

void graph_cast_roles(Graph *g)
{
	FOR_EACH(actor, g->boot->waits.actors) {
		uint32_t position = actor - g->boot->waits.actors.items;
		const Role *parent = &g->roles[MAX(actor->parent, 0)];
		bool has_parent = actor->parent >= 0;
		Role *role = &g->roles[position];

		if (has_parent && actor_is_call(actor)) {
			*role = *parent;
			if (actor->kind == ACTOR_INITCALL)
				role->initcall = (int32_t)position;
			continue;
		}

		*role = (Role){ position, position, .program = -1, .initcall = -1 };
		if (actor->unit && !streq(actor->unit, "init.scope") && actor->pid != 1)
			role->unit = graph_add_name(g, actor->unit);
		role->is_manager = actor->tid == 1 &&
				   (actor->kind == ACTOR_PROGRAM || !has_parent) && actor->name &&
				   streq(actor->name, MANAGER_NAME);
		role->is_server = role->is_manager || is_known_server(actor) ||
				  (actor->is_kernel && actor->pid > 1);
		if (has_parent)
			(actor->kind == ACTOR_THREAD ? cast_thread : cast_program)(g, role, actor,
										   parent);
	}

	find_forebears(g);
}
