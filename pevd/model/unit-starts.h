/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"

/* When systemd last started each unit. Times are CLOCK_MONOTONIC. */

/* systemd forgets the initramfs's units at switch-root, so pevd-units saves them here. */
#define INITRD_UNITS_FILE PEVD_RUNTIME_DIR "/initrd-units"
#define INITRD_UNITS_MAX_SIZE (16 << 20)

typedef struct UnitStart {
	uint64_t start; /* 0 if it was never started */
	uint64_t end; /* when it was up, had exited or had failed; 0 if it is still starting */
	bool critical;
} UnitStart;

typedef struct Units {
	Pool names;
	Buffer starts; /* by name */
} Units;

void units_init(Units *u);
void units_clear(Units *u);

static inline UnitStart *units_at(const Units *u, uint32_t id)
{
	return (UnitStart *)u->starts.data + id;
}

/* Returns the unit's ID, whether or not it is new. */
int units_add(Units *u, const char *name);

/* Whether it is a service, a mount or a swap. */
bool unit_takes_time(const char *name);

/* As text: a line with the version, and then "START END CRITICAL NAME" for each. */
void units_encode(const Units *u, Buffer *out);
/* Into an empty set. It changes the text. */
int units_decode(Units *u, char *text);
