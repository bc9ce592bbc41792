/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/space.h"
#include "model/profile.h"

/*
 * The address space of every live process, followed through its records in time order. Past these
 * bounds a process forgets its regions: its frames become unknown, which is better than wrong. It is
 * the one that takes the most, since any user can fill the room.
 */

#define PROCESS_MAX_REGIONS 8192
#define PROCESSES_MAX_REGIONS (256 << 10)

/* See roles.h. The numbers are part of the checkpoint's format. */
typedef enum ProcessRole {
	ROLE_OTHER,
	ROLE_MANAGER, /* systemd, or a fork of it that still has its name */
	ROLE_EXECUTOR,
	ROLE_FOUND, /* by a rescan, under a name that is no number; what it was before is unknown */
} ProcessRole;

typedef struct Process {
	uint64_t key; /* the PID */
	uint64_t n_threads;
	bool leader_gone;
	ProcessRole role;
	Space space;
} Process;

typedef struct Processes {
	Table table;
	size_t n_regions;
	uint64_t n_dropped; /* regions that were forgotten for want of room */
} Processes;

void processes_init(Processes *p);
/* Leaves it empty and usable. */
void processes_clear(Processes *p);

/* These give NULL if the process is unknown. */
Process *processes_get(const Processes *p, uint32_t pid);
Space *processes_find(const Processes *p, uint32_t pid);

/* It has an empty address space from here on, as after an exec. */
int processes_reset(Processes *p, uint32_t pid, uint64_t n_threads);
/* The same, but with a copy of this space. */
int processes_put(Processes *p, uint32_t pid, const Space *space);
/* A new thread if the two are equal. */
int processes_fork(Processes *p, uint32_t parent_pid, uint32_t pid);
/* One of its threads has ended. */
void processes_exit(Processes *p, uint32_t pid, uint32_t tid);
int processes_map(Processes *p, uint32_t pid, const Region *region);
/* Forgets regions until the names of the objects that are still mapped take at most so many bytes. */
int processes_limit_names(Processes *p, const Profile *profile, size_t limit);

void processes_encode(const Processes *p, Buffer *out);
int processes_decode(Processes *p, Reader *in, uint32_t n_objects);
