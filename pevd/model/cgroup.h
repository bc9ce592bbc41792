/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/profile.h"

/* An item of a table that gives each cgroup its unit. */
typedef struct Cgroup {
	uint64_t key; /* its ID */
	uint64_t unit; /* a string of the profile */
} Cgroup;

/* Returns the ID, as a string of the profile, of the unit that has this path; or -ENOMEM. */
int cgroup_add_unit(Profile *profile, const char *path);
