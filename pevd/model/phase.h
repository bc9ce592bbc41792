/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* Numbered as the kernel numbers them. */
typedef enum Phase {
	PHASE_KERNEL,
	PHASE_INITRD,
	PHASE_USERSPACE,
	PHASE_RUNTIME,
} Phase;

#define N_BOOT_PHASES PHASE_RUNTIME

/* Without an initramfs the kernel ends two phases, one straight after the other. */
#define MIN_INITRD_NS 20000000

/* A run of phases, both ends included. */
typedef struct PhaseRange {
	uint32_t first, last;
} PhaseRange;

#define PHASE_RANGE_ALL ((PhaseRange){ PHASE_KERNEL, PHASE_RUNTIME })
#define PHASE_NAMES "kernel, initrd, userspace, boot or runtime"
/* Takes the names of that phase and of the current one. */
#define PHASE_NOT_BEGUN "The %s phase has not begun; the boot is still in its %s phase."

extern const char *const phase_names[PHASE_RUNTIME + 1];

const char *phase_name(Phase phase);
/* To end a sentence with, as in " in the kernel phase". It is "" for all phases. */
const char *phase_range_words(PhaseRange range);
/* Takes any of PHASE_NAMES. Returns -EINVAL for anything else. */
int phase_range_parse(const char *name, PhaseRange *out);

/*
 * How much a total rose within `range`, given its value now and at the ends of the phases before
 * `current`.
 */
uint64_t phase_range_rise(PhaseRange range, Phase current, const uint64_t at_end[N_BOOT_PHASES],
			  uint64_t now);
