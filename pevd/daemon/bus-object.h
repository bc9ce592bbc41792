/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

/* org.pevd.Manager1, as config/org.pevd.Manager1.xml describes it. Its userdata is the Manager. */
extern const sd_bus_vtable bus_object_vtable[];

/* bus-snapshot.c */
int method_snapshot(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-boot.c */
int method_boot(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-profile.c */
int method_profile(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_top(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_explain(sd_bus_message *call, void *userdata, sd_bus_error *error);

/* bus-tables.c */
int method_counts(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_functions(sd_bus_message *call, void *userdata, sd_bus_error *error);
int method_events(sd_bus_message *call, void *userdata, sd_bus_error *error);
