/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/named.h"

/*
 * Copies the entries of one named profile to another within a budget. No weight is lost, nor moved to
 * another event, slice or CPU.
 *
 * The room goes first to units, then to tasks, then to innermost frames, and what is left to whole
 * stacks. Each of the first three may take only a share, and gives it to the heaviest. A frame or a stack
 * is weighed against the rest of its unit, so that a quiet service keeps some beside a busy one.
 */

#define THIN_NO_LIMIT SIZE_MAX

/* What a budget is counted in: roughly, the bytes that the profile would take on the disk. */
size_t thin_size(const Profile *p);

/* `budget` is by how much the size of the copier's target may grow. It fails only for memory. */
int thin_copy(NamedCopier *copier, size_t budget);

/*
 * Takes the CPU from the entries of each task that ran on several, and keeps what each unit weighed on
 * each CPU; see event_cpu_total().
 */
int thin_drop_cpus(Profile *p);
