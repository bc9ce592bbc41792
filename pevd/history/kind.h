/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

/* What must be equal for two boots to be compared. */

/* As one line of text; NULL if out of memory. */
char *kind_of_boot(const BootRecord *record);

/* Returns 1, and replaces `how`, if they are unlike. It logs why it fails. */
int kinds_differ(const BootRecord *ours, const BootRecord *other, char **how);
