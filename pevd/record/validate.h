/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "record/why.h"

/* What model/boot.h promises beyond each value's own range. */
int boot_validate(const Boot *boot, BootParts parts, Why *why);
