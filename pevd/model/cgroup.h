/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <stdint.h>

/* An item of a table that gives each cgroup its unit. */
typedef struct Cgroup {
	uint64_t key; /* its ID */
	uint64_t unit; /* a string of the profile */
} Cgroup;
