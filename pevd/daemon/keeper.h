/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"

/*
 * Has pevd-keep save the symbols of the files that were newly sampled, while those still exist:
 * switch-root deletes the initramfs, and an upgrade replaces a program. It is one process that
 * stays, because starting one each time would show in the very counts that users measure.
 * After each fold it is told which files the profile still has, and removes the other copies.
 */
typedef struct Keeper Keeper;

int keeper_new(Core *core, Keeper **out);
Keeper *keeper_free(Keeper *keeper);

/* After each drain. */
void keeper_run(Keeper *keeper);
/* Whether it has more to ask, and so wants another drain soon. */
bool keeper_has_work(const Keeper *keeper);

/* The profile's sampled files that have no copy: they were gone too soon, or there was no room. */
uint64_t keeper_count_missing(const Keeper *keeper);
