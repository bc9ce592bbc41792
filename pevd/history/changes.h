/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * What differs between the systems that two boots ran on, as a new list that is empty if nothing
 * does. BOOT_RECORD_HEAD is enough. Each item has:
 *
 *   what             a key of "system"; or hostname, machine_id, mode, pevd_version or events
 *   text             one line for people, as in "kernel: 6.12.1 -> 6.12.2"
 *   before, after    the values, null if unknown; but not for events
 *   added, removed   lists: of words for a cmdline that both know, and of definitions for events
 */
json_object *changes_between(const BootRecord *before, const BootRecord *after);
