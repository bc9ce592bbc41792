/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/boot.h"
#include "daemon/flight.h"
#include "daemon/jobs.h"
#include "daemon/minutes.h"

/* What the methods answer from, and so their userdata. All of it is borrowed. */
typedef struct BusObject {
	Core *core;
	Announcer *announcer;
	const Keeper *keeper;
	const Unwinding *unwinding;
	Jobs *jobs;
	Jobs *explainers; /* apart, since each of them waits for one of `jobs` */
	Drain *drain;
	OffCpuSwitch *off_cpu;
	Waits *waits;
	Boot *boot;
	const Recovery *recovery;
	Minutes *minutes;
} BusObject;

/* bus-snapshot.c */
int method_snapshot(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-boot.c */
int method_boot(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_last_minutes(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_recorded(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-why.c */
int method_why(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-profile.c */
int method_profile(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_top(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_explain(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-tables.c */
int method_counts(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_functions(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_events(sd_bus_message *call, void *userdata, sd_bus_error *error);
