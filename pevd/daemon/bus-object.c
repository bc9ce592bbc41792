/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/bus-object.h"

#include "system/bus-names.h"

/* Who may call is the bus policy's decision alone, so that an administrator can grant a group. */
#define BY_POLICY SD_BUS_VTABLE_UNPRIVILEGED

static const sd_bus_vtable vtable[] = {
	SD_BUS_VTABLE_START(0),
	SD_BUS_METHOD_WITH_ARGS("Snapshot", SD_BUS_NO_ARGS, SD_BUS_RESULT("a{sv}", snapshot),
				method_snapshot, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Counts", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("a{sat}", counts), method_counts, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Profile", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("h", profile), method_profile, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Top", SD_BUS_ARGS("a{sv}", options), SD_BUS_RESULT("a(st)", top),
				method_top, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Explain", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("a{sv}", explanation), method_explain, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Functions", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("a(stttt)", functions), method_functions, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Events", SD_BUS_ARGS("a{sv}", options),
				SD_BUS_RESULT("a(stua{sv})", events), method_events, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Boot", SD_BUS_ARGS("a{sv}", options), SD_BUS_RESULT("h", boot),
				method_boot, BY_POLICY),
	SD_BUS_METHOD_WITH_ARGS("Why", SD_BUS_ARGS("a{sv}", options), SD_BUS_RESULT("h", why),
				method_why, BY_POLICY),
	SD_BUS_SIGNAL_WITH_ARGS("CpusChanged", SD_BUS_ARGS("au", online), 0),
	SD_BUS_SIGNAL_WITH_ARGS("EventRecorded",
				SD_BUS_ARGS("s", name, "t", time_ns, "u", cpu, "a{sv}", fields), 0),
	SD_BUS_SIGNAL_WITH_ARGS("RecordsLost", SD_BUS_ARGS("s", name, "t", lost, "t", total), 0),
	SD_BUS_VTABLE_END,
};

int bus_object_serve(BusObject *object, sd_bus *bus)
{
	return sd_bus_add_object_vtable(bus, NULL, PEVD_BUS_PATH, PEVD_BUS_INTERFACE, vtable,
					object);
}

int bus_object_serve_recorder(BusObject *object, sd_bus *bus)
{
	static const sd_bus_vtable recorder[] = {
		SD_BUS_VTABLE_START(0),
		SD_BUS_METHOD("LastMinutes", "", "h", method_last_minutes, BY_POLICY),
		SD_BUS_METHOD("Recorded", PEVD_CAUSES_TYPE, "", method_recorded, BY_POLICY),
		SD_BUS_VTABLE_END,
	};

	return sd_bus_add_object_vtable(bus, NULL, PEVD_BUS_PATH, PEVD_RECORDER_INTERFACE, recorder,
					object);
}
