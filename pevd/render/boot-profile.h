/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "render/profile.h"

/* A boot's samples in the formats of a live profile. The boot needs WITH_PROFILE. */

/* Each frame is an object that is named as the frame is. It fails only for memory. */
int profile_of_boot(const Boot *boot, Profile **out);
/* For that profile: all of an event's samples in these phases. The name is borrowed. */
Query query_of_boot(const Boot *boot, const char *event, PhaseRange phases);

/* A NUL follows the result, outside `size`. */
int boot_profile_export(const Profile *p, const Query *query, Exporter *exporter, Buffer *out);
