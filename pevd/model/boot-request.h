/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/phase.h"
#include "model/soft-span.h"

/*
 * What follows the profile in a request to `pevd-worker boot`: this, a timeline, a blob of the
 * rare events' hits, the waits, and then a query for each sampled event. Times are by the records' clock.
 */
typedef struct BootFacts {
	uint64_t start, phase_end[N_BOOT_PHASES];
	int64_t clock_offset; /* as in a timeline */
	uint32_t n_ended; /* phases */
	uint32_t has_clock; /* so an initcall's `running` is known */
	uint64_t gaps_start, gaps_end; /* but not within these, by CLOCK_BOOTTIME */
	SoftSpan soft_reboot; /* if there has been one, the request is about that */
} BootFacts;

/*
 * A hit is its event's name, its time by CLOCK_BOOTTIME, its CPU, and its fields. Each field is one of
 * these, its name, and a number or text.
 */
enum {
	HIT_FIELD_END,
	HIT_FIELD_UNSIGNED,
	HIT_FIELD_SIGNED,
	HIT_FIELD_TEXT,
};

/*
 * The waits are one of these, in 64 bits. Unless it is the first, a WaitStatus follows, the table of
 * cgroups, and the kernel's Space.
 */
enum {
	WAITS_NONE,
	WAITS_IN_KERNEL,
	WAITS_IN_FILE,
};

/* Under which the daemon lists why it has none. */
#define WAITS_NAME "waits"

/* For so long after the boot, the daemon keeps what only its record needs. */
#define BOOT_KEEP_NS (900 * NSEC_PER_SEC)

/* In the daemon's folder: a line of "PID TIME DEVPATH" for each helper of udev's that it has seen. */
#define HELPERS_FILE "udev-helpers"
