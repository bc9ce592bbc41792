/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/*
 * Splits each phase's wall time among its owners; docs/records.md has the rule. The result is what
 * `pevctl blame --json` prints:
 *
 *   { boot_id, end, phases: [{ name, start_ns, duration_ns, remainder_ns, owners: [...] }] }
 *
 * An owner has `kind` (initcall, module or unit), `name`, `share_ns`, `critical`, and its own
 * `start_ns`, `duration_ns`, `running_ns`, `waiting_ns` and `blocked_ns`, which are null if unknown.
 * A module also has its `initcall` and the `unit` that loaded it. The largest share comes first,
 * and the shares and the remainder add up to the phase's duration.
 *
 * It needs BOOT_RECORD_OWNERS, and logs why it fails. A phase that the boot lacks is left out.
 */
int blame_boot(const BootRecord *record, PhaseRange phases, json_object **out);

/* Keeps a phase's first owners. The others become one of kind "rest", with their `count`. */
void blame_limit(json_object *phase, size_t limit);
