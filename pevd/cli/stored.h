/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "cli/grid.h"
#include "store/naming.h"

/* What the commands that read boot records share. Those that can fail log why. */

/* Whether a command that could ask the daemon was pointed at a record. -D alone means its last. */
static inline bool stored_is_wanted(const Arguments *args)
{
	return args->given & ARG_STORED;
}

#define UNUSED_DIRECTORY \
	"-D is not used, because it is only for a boot's offset or ID, and not for a path."
/* Whether there is a -D, and this boot is a path that has nothing to do with it. */
bool stored_is_outside(const Arguments *args, const char *name);

/* The boot that the arguments name, or else the latest. It may be a stub. */
int stored_read(const Arguments *args, BootParts parts, Boot **out);
/* The same, and those of its phases that --phase selects. */
int stored_open(const Arguments *args, BootParts parts, Boot **out, PhaseRange *phases);
/* Fails, with the reason, unless this event ran in that boot. */
int stored_check_event(const Boot *boot, const char *name);
/* Fails if --cpu names one that the boot did not have. */
int stored_check_cpu(const Arguments *args, const Boot *boot);
/* For a command that needs -o. The example is as in "FILE.html". */
int stored_check_output(const Arguments *args, const char *example);

/* A cell, which is "-" if the amount is unknown. */
void stored_add_amount(Grid *grid, int64_t amount, bool is_ns);
/* One line that says which boot this is. */
void stored_print_title(const char *label, const Boot *boot);
/* What came before the kernel, and how that makes the total of systemd-analyze. Nothing if it is unknown. */
void stored_print_power_on(const Boot *boot);
