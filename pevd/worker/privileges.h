/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <linux/capability.h>

#include "base/macro.h"

#define CAPABILITY(cap) (UINT64_C(1) << (cap))

/* Give up, for good, every capability that is not in the mask. */
int privileges_drop(uint64_t keep);
