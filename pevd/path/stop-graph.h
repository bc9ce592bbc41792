/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* A shutdown's jobs as a graph. Times are the boot's, and all lie within the shutdown. */

/* A stretch of one job. */
typedef struct StopNode {
	const StopJob *job;
	const StopStage *stage; /* NULL if its unit was in none */
	int64_t start, end;
	LIST(uint32_t) awaited; /* nodes that had ended when it began */
} StopNode;

typedef struct StopGraph {
	const Boot *boot;
	Arena arena;
	LIST(StopNode) nodes;
	LIST(uint32_t) order; /* each node comes after those that it awaited */
	int32_t *last; /* by job: its last node, or -1 if it never began */
} StopGraph;

/* On a zeroed one. The boot needs its shutdown, and is borrowed. Clear the arena afterwards. */
int stop_graph_build(StopGraph *g, const Boot *boot);

/* The job's next stage, or NULL. */
const StopStage *stop_stage_next(const Boot *boot, const StopStage *stage);
