/* SPDX-License-Identifier: GPL-2.0 */
#include "record/waits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "model/space.h"
#include "kernel/wait-log.h"
#include "model/boot-request.h"
#include "model/cgroup.h"
#include "record/slicer.h"

#define UNKNOWN_NAME "[unknown]"
#define MINOR_BITS 20
#define MAX_HELPERS_SIZE (16 << 20)
/* Between the times that the log and the timeline have for one initcall. */
#define MAX_SKEW_NS 50000000

typedef struct Named {
	uint64_t key;
	const char *text;
} Named;

typedef struct Process {
	int64_t key; /* its ID */
	BootActor *program; /* its last */
} Process;

typedef struct WaitNames {
	Boot *boot;
	Arena *arena;
	Profile *profile;
	const Timeline *timeline;
	const FrameNamer *frames;
	Table cgroups, units;
	Space kernel;
	uint32_t next_initcall;
} WaitNames;

static void wait_names_clear(WaitNames *n)
{
	table_clear(&n->cgroups);
	table_clear(&n->units);
	space_clear(&n->kernel);
}

/* A module that came later lies where another's text was. */
static bool was_loaded(const WaitNames *n, const Region *region, int64_t time)
{
	const Object *object = profile_object(n->profile, region->object);

	FOR_EACH(module, n->boot->modules)
		if (module->time > time + MAX_SKEW_NS &&
		    streq(module->name, profile_string(n->profile, object->key.name)))
			return false;

	return object->key.kind == OBJECT_MODULE;
}

static const char *name_function(void *userdata, uint64_t address, int64_t time)
{
	WaitNames *n = userdata;
	const Region *region = space_find(&n->kernel, address);
	int id;

	if (region && !was_loaded(n, region, time))
		return UNKNOWN_NAME;

	id = profile_add_frame(n->profile, STACK_ROOT, region ? region->object : OBJECT_KERNEL,
			       region ? address - region->start + region->offset : address);
	id = id < 0 ? id : n->frames->name(n->frames->userdata, id);
	n->arena->error = n->arena->error ?: MIN(id, 0);
	return id < 0 ? UNKNOWN_NAME : pool_get(n->frames->names, id);
}

/* A module's init text is gone by now, but the timeline has kept where its initcall was. */
static void name_initcall(void *userdata, uint64_t address, BootActor *call)
{
	const BootInitcall *calls, *best = NULL;
	WaitNames *n = userdata;

	calls = n->boot->initcalls.items;
	while (n->next_initcall < n->boot->initcalls.n &&
	       calls[n->next_initcall].times.start < call->start - MAX_SKEW_NS)
		n->next_initcall++;

	for (uint32_t i = n->next_initcall;
	     i < n->boot->initcalls.n && calls[i].times.start < call->start + MAX_SKEW_NS; i++) {
		const Initcall *seen = timeline_initcall(n->timeline, i);

		if (!calls[i].module && seen->offset == address) {
			best = &calls[i];
			break;
		}
		if (calls[i].module && (!known(call->tid) || seen->tid == call->tid) &&
		    (!best || llabs(calls[i].times.start - call->start) <
				      llabs(best->times.start - call->start)))
			best = &calls[i];
	}

	call->name =
		arena_copy(n->arena, best ? best->name : name_function(n, address, call->start));
	call->file = best ? arena_copy(n->arena, best->module) : NULL;
}

static const char *name_unit(void *userdata, uint64_t id)
{
	WaitNames *n = userdata;
	const Cgroup *cgroup = table_find(&n->cgroups, &id);
	Named *unit;
	int position;

	if (!cgroup || cgroup->unit < N_FIXED_STRINGS ||
	    cgroup->unit >= pool_size(&n->profile->strings))
		return NULL;

	position = table_add(&n->units, &cgroup->unit);
	if (position < 0) {
		n->arena->error = position;
		return NULL;
	}

	unit = table_at(&n->units, position);
	unit->text = unit->text ?: arena_escape(n->arena, profile_string(n->profile, cgroup->unit));
	return unit->text;
}

static const char *name_disk(Arena *arena, uint32_t device)
{
	char path[64], target[PATH_MAX] = {};
	int length = snprintf(path, sizeof(path), "/sys/dev/block/");

	snprintf(path + length, sizeof(path) - length, "%u:%u", device >> MINOR_BITS,
		 device & ((1U << MINOR_BITS) - 1));
	return arena_escape(arena, readlink(path, target, sizeof(target) - 1) > 0 ?
					   basename(target) :
					   path + length);
}

static const char *name_irq(Arena *arena, uint32_t irq)
{
	CLEANUP(buffer_clear) Buffer actions = {};
	char path[64];

	snprintf(path, sizeof(path), "/sys/kernel/irq/%u/actions", irq);
	if (file_read_at_most(AT_FDCWD, path, PATH_MAX, &actions) < 0 || actions.size < 2)
		return arena_printf(arena, "IRQ %u", irq);

	actions.data[actions.size - 1] = '\0';
	return waits_keep_name(arena, (char *)actions.data);
}

static const char *name_origin(void *userdata, WaitOrigin kind, uint32_t value)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };
	WaitNames *n = userdata;

	if (kind == WAIT_ORIGIN_DISK)
		return name_disk(n->arena, value);
	if (kind == WAIT_ORIGIN_IRQ)
		return name_irq(n->arena, value);

	return kind == WAIT_ORIGIN_SOFTIRQ && value < ELEMENTSOF(softirqs) ? softirqs[value] :
									     "IPI";
}

/* The daemon has seen the process `pid` work for this device, at that time. Returns its size. */
static size_t add_helper(Boot *boot, const Table *by_pid, char *line)
{
	uint64_t pid = strtoull(line, &line, 10);
	int64_t time = strtoll(line, &line, 10);
	const Process *found = table_find(by_pid, &pid);
	BootActor *actor = found ? found->program : NULL;

	if (!actor || line[0] != ' ' || !line[1] || actor->start - (int64_t)NSEC_PER_SEC > time)
		return 0;

	actor->device = waits_keep_name(&boot->arenas[PART_WAITS], line + 1);
	return strlen(actor->device);
}

static int add_helpers(Boot *boot)
{
	CLEANUP(table_clear) Table by_pid = TABLE_OF(Process);
	CLEANUP(buffer_clear) Buffer text = {};
	size_t size = 0;

	if (file_read_at_most(AT_FDCWD, PEVD_RUNTIME_DIR "/" HELPERS_FILE, MAX_HELPERS_SIZE,
			      &text) < 0)
		return 0;

	FOR_EACH(actor, boot->waits.actors) {
		int position = actor->kind == ACTOR_PROGRAM ? table_add(&by_pid, &actor->pid) : 0;

		if (position < 0)
			return position;
		if (actor->kind == ACTOR_PROGRAM)
			((Process *)table_at(&by_pid, position))->program = actor;
	}

	for (char *rest = (char *)text.data; rest && size < SLICER_SPARE_ROOM / 2;)
		size += add_helper(boot, &by_pid, strsep(&rest, "\n"));
	return 0;
}

static int read_log(uint64_t source, int view, Slicer *slicer)
{
	CLEANUP(fclosep) FILE *file = NULL;

	if (source == WAITS_IN_KERNEL)
		return view < 0 ? view : wait_read_blocks(view, slicer_take, slicer);

	file = fopen(PEVD_RUNTIME_DIR "/" WAIT_LOG_FILE, "re");
	return file ? wait_read_ring(file, slicer_take, slicer) : negative_errno();
}

int boot_add_waits(Boot *boot, Reader *request, int view, Profile *p, const Timeline *timeline,
		   const FrameNamer *frames)
{
	CLEANUP(wait_names_clear)
	WaitNames names = { boot,
			    &boot->arenas[PART_WAITS],
			    p,
			    timeline,
			    frames,
			    TABLE_OF(Cgroup),
			    .units = TABLE_OF(Named) };
	const WaitNamer namer = { name_function, name_initcall, name_unit, name_origin, &names };
	CLEANUP(slicer_freep) Slicer *slicer = NULL;
	uint64_t source = reader_u64(request);
	WaitStatus status;
	int r;

	if (source == WAITS_NONE)
		return request->error;

	reader_get(request, &status, sizeof(status));
	r = table_decode(&names.cgroups, request) ?:
		    space_decode(&names.kernel, request, p->objects.n);
	r = r ?: slicer_new(boot, &status, &namer, source == WAITS_IN_KERNEL, &slicer);
	if (r < 0)
		return r;

	r = read_log(source, view, slicer);
	if (r < 0 && r != -ENOMEM)
		list_add(&boot->arenas[PART_SUMMARY], &boot->unavailable,
			 { WAITS_NAME,
			   arena_printf(&boot->arenas[PART_SUMMARY],
					"cannot read all of their log: %s", strerror(-r)) });

	return r == -ENOMEM ? r : slicer_finish(slicer, r != 0) ?: add_helpers(boot);
}
