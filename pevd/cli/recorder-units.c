/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A record's units come from four places: systemd, for the real root; what pevd-units saved in the
 * initramfs; an earlier record of this boot, for those that have been restarted since; and pevd,
 * which has the tasks' times also of units that systemd has forgotten.
 */

#include "cli/recorder.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "model/phase.h"
#include "system/unit-watch.h"

static const char *const task_times[] = { "running_ns", "waiting_ns", "blocked_ns" };

typedef struct UnitList {
	const Recorder *rec;
	json_object *items, *by_key;
	uint64_t userspace_start, end;
} UnitList;

/* pevd did not watch all of it. Its times stay unknown unless pevd has seen some of it. */
static void mark_partial(json_object *item)
{
	json_set(item, "partial", json_object_new_boolean(true));
	for (size_t i = 0; i < ELEMENTSOF(task_times); i++)
		json_set(item, task_times[i], NULL);
}

/* Makes the item if need be. NULL if out of memory. */
static json_object *item_of(UnitList *list, const char *phase, const char *name)
{
	json_object *watched = json_get(list->rec->snapshot, "OffCpu");
	uint64_t phase_end = streq(phase, phase_name(PHASE_INITRD)) ?
				     MIN(list->userspace_start, list->end) :
				     list->end;
	CLEANUP(freep) char *key = NULL;
	json_object *item;

	if (asprintf(&key, "%s %s", phase, name) < 0) {
		key = NULL;
		return NULL;
	}

	item = json_get(list->by_key, key);
	if (item)
		return item;

	item = json_append(list->items, json_object_new_object());
	json_share(list->by_key, key, item);
	json_set_string(item, "name", name);
	json_set_string(item, "phase", phase);
	json_set(item, "start_ns", NULL);
	json_set(item, "duration_ns", NULL);
	json_set(item, "critical", json_object_new_boolean(false));
	for (size_t i = 0; i < ELEMENTSOF(task_times); i++)
		json_set(item, task_times[i], watched ? json_object_new_uint64(0) : NULL);
	if (json_get(watched, "until_ns") && json_number(watched, "until_ns") < phase_end)
		mark_partial(item);

	return item;
}

/* The first to know a unit's start is believed; another may know how that start ended. */
static int add_start(UnitList *list, const char *name, const UnitStart *unit)
{
	Phase phase = unit->start < list->userspace_start ? PHASE_INITRD : PHASE_USERSPACE;
	CLEANUP(freep) char *text = text_escape(name);
	json_object *item;

	if (unit->start == 0 || unit->start > list->end)
		return 0;

	item = text ? item_of(list, phase_name(phase), text) : NULL;
	if (!item)
		return -ENOMEM;

	if (!json_get(item, "start_ns")) {
		json_set_number(item, "start_ns", unit->start);
		json_set(item, "critical", json_object_new_boolean(unit->critical));
		if (unit->start < json_number(json_get(list->rec->snapshot, "OffCpu"), "since_ns"))
			mark_partial(item);
	}
	if (!json_get(item, "duration_ns") && unit->end != 0 && unit->end <= list->end &&
	    json_number(item, "start_ns") == unit->start)
		json_set_number(item, "duration_ns", unit->end - unit->start);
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

static int add_earlier(UnitList *list)
{
	json_object *items = json_get(list->rec->earlier, "units");
	int r = 0;

	/* One that was cut short has another critical chain. */
	if (!streq(json_string(list->rec->earlier, "end"), "finished"))
		return 0;

	for (size_t i = 0; i < json_length(items) && r == 0; i++) {
		json_object *item = json_at(items, i);
		UnitStart unit = {
			.start = json_number(item, "start_ns"),
			.critical = json_object_get_boolean(json_get(item, "critical")),
		};

		if (json_get(item, "duration_ns"))
			unit.end = unit.start + json_number(item, "duration_ns");
		r = add_start(list, json_string(item, "name"), &unit);
	}

	return r;
}

static int add_initrd(UnitList *list, json_object *faults)
{
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(units_clear) Units units = {};
	int r;

	if (list->rec->marks.initrd == 0)
		return 0;

	units_init(&units);
	r = file_read_at_most(AT_FDCWD, INITRD_UNITS_FILE, INITRD_UNITS_MAX_SIZE, &text) ?:
		    units_decode(&units, (char *)text.data);
	if (r < 0)
		log_warning_errno(r,
				  "When the initramfs's units started is unknown: cannot read %s",
				  INITRD_UNITS_FILE);

	json_set_number(faults, "initrd_units_missed", r < 0);
	return r < 0 ? 0 : add_starts(list, &units);
}

static int add_current(UnitList *list)
{
	CLEANUP(unit_watch_clear) UnitWatch watch = {};
	int r;

	if (!list->rec->systemd)
		return 0;

	unit_watch_init(&watch, list->rec->systemd);
	r = unit_watch_load(&watch);
	if (r == 0 && !streq(json_string(list->rec->earlier, "end"), "finished"))
		r = unit_watch_mark_critical(&watch, NULL, list->userspace_start, list->end);

	return r ?: add_starts(list, &watch.units);
}

static int add_task_times(UnitList *list)
{
	json_object *rows = json_get(list->rec->boot, "units");

	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *row = json_at(rows, i);
		json_object *item =
			item_of(list, json_string(row, "phase"), json_string(row, "name"));

		if (!item)
			return -ENOMEM;
		for (size_t k = 0; k < ELEMENTSOF(task_times); k++)
			json_share(item, task_times[k], json_get(row, task_times[k]));
	}

	return 0;
}

/* Those without a start come last. */
static int compare_items(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;

	return COMPARE(json_number(a, "start_ns") - 1, json_number(b, "start_ns") - 1) ?:
		       strcmp(json_string(a, "name"), json_string(b, "name"));
}

int recorder_add_units(const Recorder *rec, json_object *record)
{
	CLEANUP(json_object_putp) json_object *by_key = json_object_new_object();
	json_object *phases = json_get(record, "phases");
	UnitList list = {
		.rec = rec,
		.items = json_set(record, "units", json_object_new_array()),
		.by_key = by_key,
		.userspace_start = rec->marks.userspace,
		.end = json_number(json_at(phases, json_length(phases) - 1), "end_ns"),
	};
	int r = add_earlier(&list) ?: add_initrd(&list, json_get(record, "faults"));

	if (r == 0)
		r = add_current(&list) ?: add_task_times(&list);
	if (r < 0)
		return log_error_errno(r, "Cannot find out when the units started");

	json_object_array_sort(list.items, compare_items);
	return 0;
}
