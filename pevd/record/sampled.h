/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/selection.h"

/* Gives the boot its profile: the samples of its phases, for each query's event. */
int boot_add_samples(Boot *boot, const Profile *p, const Query *queries, size_t n,
		     const FrameNamer *namer);
/* Likewise for its last seconds. Each entry is one sample, and has its time for an address. */
int boot_add_last_samples(Boot *boot, const Profile *p, const Query *queries, size_t n,
			  const FrameNamer *namer);
