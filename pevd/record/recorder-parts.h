/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "record/recorder.h"
#include "system/unit-watch.h"

/* The times of the firmware and the loader, if systemd knows them. */
void recorder_add_power_on(const Recorder *rec, Boot *boot);
/* It needs the phases, and logs why it fails. */
int recorder_add_units(const Recorder *rec, const Boot *earlier, Boot *boot);
/* The watch has loaded the units. */
int recorder_add_jobs(const Recorder *rec, UnitWatch *watch, Boot *boot);
/* In an initramfs, after the other jobs. */
int recorder_add_missing_root(Boot *boot);
/* In place of the counts by phase: turns all totals in the snapshot into those of the soft reboot. */
int recorder_add_soft_counts(const Recorder *rec, Boot *boot);
