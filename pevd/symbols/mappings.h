/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/profile.h"
#include "symbols/binary.h"

/* What a profile's frames lie in, as a record and an export tell it. */
typedef struct Mappings {
	BootMappings list;
	Arena arena;
	Pool spelt; /* each of them as a string, so that none is listed twice */
	Table known;
} Mappings;

void mappings_init(Mappings *m);
void mappings_clear(Mappings *m);

/*
 * Returns the position in `list` of what the frame lies in, or -ENOMEM. `binary` is what was read of
 * its file, and `path` where that was found if the profile does not say. Both may be NULL.
 */
int mappings_add(Mappings *m, const Profile *p, Frame frame, const Binary *binary,
		 const char *path);
