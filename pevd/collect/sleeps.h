/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "kernel/off-cpu.h"

/*
 * Append to `items` the off-CPU records from `position` up to the status's time, as items of a batch.
 *
 * Their clock is another, so each is placed at the middle of its sleep. That is after the task
 * mapped what it slept in and before it can exec or exit, with room for error on both sides.
 */
void sleeps_read(const BpfRing *ring, uint64_t position, const PmuStatus *status, Buffer *items);
