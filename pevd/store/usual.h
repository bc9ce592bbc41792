/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * When a boot like this one is overdue, as system/overdue.h has it, by the folder's last few records.
 * Returns 0 if none of them is of a like boot that finished.
 */
uint64_t usual_find_overdue(const char *directory, const Boot *like);

/* Leaves that for the next boot, by the machine's own records. It logs why it fails. */
void usual_save_overdue(const Boot *like);
