/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/selection.h"

/*
 * A profile whose frames have their names. Each object is a function: OBJECT_KSYMBOL in the kernel and
 * OBJECT_NAMED elsewhere, with the path of its file, or as in "[kernel]", for an identity. No frame has
 * an offset. What was folded is OBJECT_FOLDED, as in any profile.
 */

/* These return the ID of a stack, or -ENOMEM. The name "[folded]" gives the folded frame. */
int named_add_frame(Profile *p, uint32_t caller, const char *name, const char *file, bool kernel);

static inline int named_add_folded(Profile *p)
{
	return profile_add_frame(p, STACK_ROOT, OBJECT_FOLDED, 0);
}

/* Copies stacks and strings from one such profile to another, and looks each up only once. */
typedef struct NamedCopier {
	const Profile *from; /* it may grow meanwhile */
	Profile *to;
	Buffer stacks, objects, strings; /* by the old ID: the new one plus 1, or 0 */
	Buffer path;
} NamedCopier;

void named_copier_clear(NamedCopier *c);
/* These return the new ID, or -ENOMEM. */
int named_copy_stack(NamedCopier *c, uint32_t stack);
int named_copy_string(NamedCopier *c, uint32_t string);
int named_copy_object(NamedCopier *c, uint32_t object);
/* The stack's innermost frame, called by "[folded]". */
int named_copy_leaf(NamedCopier *c, uint32_t stack);

/* What the exporters need beside such a profile. It must not move. */
typedef struct NamedFrames {
	FrameNamer namer;
	const Profile *profile;
	Pool names, files;
	BootMappings mappings;
	Arena arena;
} NamedFrames;

/* The profile is borrowed, and must not change afterwards. */
void named_frames_init(NamedFrames *f, const Profile *p);
void named_frames_clear(NamedFrames *f);
