/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "kernel/abi.h"

/* Each thread's name, for samples of ordinary perf events, which do not carry it. */

typedef struct Comm {
	uint64_t key; /* the thread's ID */
	char name[PMU_COMM_SIZE];
	bool exited;
} Comm;

/* The name in a file such as /proc/PID/comm, kept in `name`. NULL if it cannot be read. */
const char *comm_read(int dir_fd, const char *path, Buffer *name);

/* For a TABLE_OF(Comm). The threads that /proc does not have count as exited. */
void comms_rescan(Table *comms);
/* For a record of any type, in time order. */
void comms_follow(Table *comms, const struct perf_event_header *header, Reader body);
/* Forget the threads that have exited. They are sampled for a little longer. */
void comms_prune(Table *comms);

void comms_get(const Table *comms, uint32_t tid, char out[PMU_COMM_SIZE]);
