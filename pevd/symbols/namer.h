/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/profile.h"

/*
 * Names the frames of one profile. It reads an object when a frame first needs it, and only once.
 * A frame that cannot be named for certain is given as its object and offset.
 */
typedef struct Namer Namer;

/* The profile is borrowed. */
int namer_new(const Profile *p, Namer **out);
Namer *namer_free(Namer *n);
DEFINE_CLEANUP(Namer *, namer_free)

/* Returns the ID of the name of the stack's innermost frame, or -ENOMEM. */
int namer_name(Namer *n, uint32_t stack);
/* The names so far, as text; see base/text.h. */
const Pool *namer_names(const Namer *n);
