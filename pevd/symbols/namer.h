/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/selection.h"
#include "symbols/kernel-lookup.h"

/* Longer names are cut, here and not in an export, so that all formats agree. */
#define NAME_SIZE 1024

/*
 * Names the frames of one profile. It reads an object when a frame first needs it, and only once.
 * A frame that cannot be named for certain is given as its object and an offset: that of its function,
 * if the unwind tables tell where that begins, and otherwise its own.
 */
typedef struct Namer Namer;

/* The profile is borrowed. */
int namer_new(const Profile *p, Namer **out);
Namer *namer_free(Namer *n);
DEFINE_CLEANUP(Namer *, namer_free)

/* It is borrowed, and may be NULL. Without one, the kernel's names come from /proc/kallsyms. */
void namer_set_kernel_lookup(Namer *n, KernelLookup *lookup);

/* A kernel that is not the running one. */
typedef struct OtherKernel {
	const char *release; /* safe as a file's name */
	/* NULL if it is not known. The name lasts until the next call. */
	const char *(*symbol)(void *userdata, uint64_t address);
	void *userdata;
} OtherKernel;

/* For a profile of that kernel's. It is borrowed. */
void namer_set_other_kernel(Namer *n, const OtherKernel *kernel);

/* Of the modules whose files it has had to read; see module-table.h. A failure only costs time. */
void namer_save_module_tables(const Namer *n);

/* Returns the ID of the name of the stack's innermost frame, or -ENOMEM. */
int namer_name(Namer *n, uint32_t stack);
/* The same for a selection. It lasts as long as the namer. */
FrameNamer namer_for_frames(Namer *n);
