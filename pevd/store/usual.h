/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * Leaves for the next boot when one like this is overdue, as system/overdue.h has it. It goes by the
 * machine's last few records, and logs why it fails.
 */
void usual_save_overdue(const Boot *like);
