/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record's units come from four places: systemd, for the real root; what pevd-units saved in the
 * initramfs; an earlier record of this boot, for those that have been restarted since; and pevd,
 * which has the tasks' times also of units that systemd has forgotten.
 */
#include "record/recorder-parts.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "system/boot-watch.h"
#include "system/unit-watch.h"

/* Its position is that among the boot's units. */
typedef struct Listed {
	struct ListedKey {
		uint32_t name, phase;
	} key;
} Listed;

typedef struct UnitList {
	Boot *boot;
	Arena *arena;
	Pool names;
	Table listed;
	int64_t userspace_start, end;
} UnitList;

static void unit_list_clear(UnitList *list)
{
	pool_clear(&list->names);
	table_clear(&list->listed);
}

/* pevd did not watch all of it. Its times stay unknown unless pevd has seen some of it. */
static void mark_partial(BootUnit *unit)
{
	unit->partial = true;
	unit->times.running = unit->times.waiting = unit->times.blocked = UNKNOWN;
}

/* Makes it if need be. NULL if out of memory. */
static BootUnit *unit_of(UnitList *list, Phase phase, const char *name)
{
	int64_t end = phase == PHASE_INITRD ? MIN(list->userspace_start, list->end) : list->end;
	BootUnit unit = { arena_escape(list->arena, name), phase, .times = TIMES_UNKNOWN };
	const BootOffCpu *watched = &list->boot->off_cpu;
	int id = pool_add(&list->names, unit.name);

	id = id < 0 ? id : table_add(&list->listed, &(struct ListedKey){ id, phase });
	if (watched->is_known)
		unit.times.running = unit.times.waiting = unit.times.blocked = 0;
	if (known(watched->until) && watched->until < end)
		mark_partial(&unit);
	if ((size_t)id == list->boot->units.n)
		list_add(list->arena, &list->boot->units, unit);

	return id < 0 || list->arena->error ? NULL : &list->boot->units.items[id];
}

/* The first to know a unit's start is believed; another may know how that start ended. */
static int add_start(UnitList *list, const char *name, const UnitStart *from)
{
	int64_t start = (int64_t)from->start, end = (int64_t)from->end;
	BootUnit *unit;

	if (start <= 0 || start > list->end)
		return 0;

	unit = unit_of(list, start < list->userspace_start ? PHASE_INITRD : PHASE_USERSPACE, name);
	if (!unit)
		return -ENOMEM;

	if (!known(unit->times.start)) {
		unit->times.start = start;
		unit->critical = from->critical;
		if (start < list->boot->off_cpu.since)
			mark_partial(unit);
	}
	if (!known(unit->times.duration) && end >= start && end <= list->end &&
	    unit->times.start == start)
		unit->times.duration = end - start;
	return 0;
}

static int add_starts(UnitList *list, const Units *units)
{
	int r = 0;

	for (uint32_t i = 0; i < pool_size(&units->names) && r == 0; i++) {
		const char *name = pool_get(&units->names, i);

		if (unit_takes_time(name) || units_at(units, i)->critical)
			r = add_start(list, name, units_at(units, i));
	}

	return r;
}

static int add_earlier(UnitList *list, const Boot *earlier)
{
	int r = 0;

	FOR_EACH(unit, earlier->units) {
		UnitStart start = { .start = or_zero(unit->times.start),
				    .critical = unit->critical };

		if (known(unit->times.duration))
			start.end = start.start + unit->times.duration;
		r = r ?: add_start(list, unit->name, &start);
	}

	return r;
}

static int add_initrd(UnitList *list)
{
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(units_clear) Units units = {};
	int r;

	units_init(&units);
	r = file_read_at_most(AT_FDCWD, INITRD_UNITS_FILE, INITRD_UNITS_MAX_SIZE, &text) ?:
		    units_decode(&units, (char *)text.data);
	if (r < 0)
		log_warning_errno(r,
				  "When the initramfs's units started is unknown: cannot read %s",
				  INITRD_UNITS_FILE);

	list->boot->faults.initrd_units_missed = r < 0;
	return r < 0 ? 0 : add_starts(list, &units);
}

static int add_current(UnitList *list, const Recorder *rec, bool with_chain)
{
	CLEANUP(unit_watch_clear) UnitWatch watch = {};
	int r;

	unit_watch_init(&watch, rec->wait.systemd);
	watch.offset = rec->running.suspended;
	watch.since = rec->running.start;
	r = unit_watch_load(&watch);
	if (r == 0 && with_chain)
		r = unit_watch_mark_critical(&watch, NULL, rec->wait.marks.userspace, list->end);

	r = r ?: add_starts(list, &watch.units);
	return r ?: list->boot->wait_span.is_known ? recorder_add_jobs(rec, &watch, list->boot) : 0;
}

static int add_task_times(UnitList *list, const Boot *collected)
{
	FOR_EACH(from, collected->units) {
		BootUnit *unit = unit_of(list, from->phase, from->name);

		if (!unit)
			return -ENOMEM;

		unit->times.running = from->times.running;
		unit->times.waiting = from->times.waiting;
		unit->times.blocked = from->times.blocked;
	}

	return 0;
}

/* Those without a start come last. */
static int compare_units(const void *left, const void *right)
{
	const BootUnit *a = left, *b = right;

	return COMPARE((uint64_t)a->times.start, (uint64_t)b->times.start) ?:
									     strcmp(a->name, b->name);
}

int recorder_add_units(const Recorder *rec, const Boot *earlier, Boot *boot)
{
	CLEANUP(unit_list_clear)
	UnitList list = {
		.boot = boot,
		.arena = &boot->arenas[PART_OWNERS],
		.listed = TABLE_OF(Listed),
		/* There systemd has its own start in that mark. */
		.userspace_start = in_initrd() ? INT64_MAX : (int64_t)rec->wait.marks.userspace,
		.end = boot_end_time(boot),
	};
	/* One that was cut short has another critical chain. */
	bool has_chain = earlier && earlier->end == END_FINISHED;
	int r;

	pool_init(&list.names);
	r = has_chain ? add_earlier(&list, earlier) : 0;
	if (r == 0 && rec->wait.marks.initrd != 0 && !in_initrd())
		r = add_initrd(&list);
	if (r == 0 && rec->wait.systemd)
		r = add_current(&list, rec, !has_chain);
	if (r == 0 && in_initrd() && boot->wait_span.is_known)
		r = recorder_add_missing_root(boot);
	if (r == 0 && rec->collected)
		r = add_task_times(&list, rec->collected);
	if (r < 0)
		return log_error_errno(r, "Cannot find out when the units started");

	list_sort(boot->units, compare_units);
	return 0;
}
