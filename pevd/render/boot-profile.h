/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "render/profile.h"

/* A boot's samples in the form of a live profile. It needs nothing of the boot once it is made. */
typedef struct BootStacks {
	Profile *profile;
	FrameNamer namer;
	Pool names;
	BootMappings mappings;
	Arena arena;
} BootStacks;

/* The boot needs WITH_PROFILE. It fails only for memory; clear the result even then. */
int boot_stacks_init(BootStacks *s, const Boot *boot);
void boot_stacks_clear(BootStacks *s);

/* For that profile: all of an event's samples in these phases. The name is borrowed. */
Query query_of_boot(const Boot *boot, const char *event, PhaseRange phases);

/* A NUL follows the result, outside `size`. */
int boot_stacks_export(const BootStacks *s, const Query *query, Exporter *exporter, Buffer *out);
