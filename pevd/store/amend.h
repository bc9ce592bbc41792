/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * Changes the boot's summary and the other parts that it was given. What it adds must outlive the call
 * of boots_amend(), or be in the boot's arenas. It returns 1 to have the boot written, 0 to leave the
 * record as it is, or an error that it has logged.
 */
typedef int BootAmender(Boot *boot, void *userdata);

/*
 * Replaces a boot's record atomically and durably with what `amend` makes of it. Only `parts` are
 * unpacked, and the others are copied. No other writer comes in between.
 *
 * If the boot has no record, `amend` gets a stub that has only its ID. That is stored as the last boot
 * before the running one, or as the running one, so add earlier boots oldest first.
 *
 * It makes the folder if need be, which with NULL is BOOTS_DIR. It logs why it fails.
 */
int boots_amend(const char *directory, const char *boot_id, BootParts parts, BootAmender *amend,
		void *userdata);
