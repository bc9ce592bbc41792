/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "model/boot-request.h"
#include "model/query.h"
#include "model/timeline.h"
#include "symbols/namer.h"

/* The parts of a boot's record that need symbols; docs/records.md has their format. */

/* It adds frames to the profile, which must be the namer's. */
int export_timeline(json_object *to, const BootFacts *facts, const Timeline *t, Profile *p,
		    Namer *namer);

/* The boot's samples of these events, as the key "profile". */
int export_boot_profile(json_object *to, const Profile *p, const Query *queries, size_t n,
			Namer *namer);
