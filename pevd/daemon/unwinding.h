/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"
#include "kernel/copy-ring.h"

/* Gives the collector its user stacks, and the rings of copies their room back. */
typedef struct Unwinding Unwinding;

/* Does nothing without a collector. */
int unwinding_new(Core *core, Unwinding **out);
Unwinding *unwinding_free(Unwinding *u);

/* Its ID is 0 if there is none. */
const CopyRing *unwinding_ring(const Unwinding *u, CopySource source);
/* After a drain, once the boot is over: gives back what only the boot needs. */
void unwinding_settle(Unwinding *u);

/* Why user stacks are cut at their leaf, or NULL. */
const char *unwinding_fault(const Unwinding *u);
