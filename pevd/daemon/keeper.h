/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/*
 * Has pevd-keep save the symbols of the files that were newly sampled, while those still exist:
 * switch-root deletes the initramfs, and an upgrade replaces a program. It is one process that
 * stays, because starting one each time would show in the very counts that users measure.
 * After each fold it is told which files the profile still has, and removes the other copies.
 */

/* After each drain. */
void keeper_run(Manager *m);
void keeper_stop(Manager *m);

/* The profile's sampled files that have no copy: they were gone too soon, or there was no room. */
uint64_t keeper_count_missing(const Manager *m);
