/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "path/path.h"
#include "path/stop-graph.h"

/* The critical path of a shutdown, and its causes. docs/shutdown.md says how they are found. */

/* Each stretch of a job is a cause of its own. The one without a node is systemd's work between jobs. */
typedef struct StopCause {
	const StopNode *node;
	int64_t time, saving;
} StopCause;

typedef struct StopStep {
	int64_t start, duration;
	const StopNode *node;
	int32_t position; /* among the causes, or -1 if it is unexplained */
} StopStep;

typedef struct StopPath {
	StopGraph graph;
	const StopNode *goal; /* NULL if no job was seen */
	int64_t unexplained;
	LIST(StopStep) steps;
	LIST(StopCause) causes; /* the largest first */
	LIST(const StopJob *) pending; /* those that were still running */
	/* Stages that timed out and jobs that failed, whether or not the shutdown waited for them. */
	LIST(const StopNode *) troubles;
} StopPath;

/* stops.c. On a zeroed one. It works out the savings of the first `n_savings` causes, if it can. */
int stop_path_find(StopPath *p, const Boot *boot, size_t n_savings);
void stop_path_clear(StopPath *p);

/* stop-words.c. Results are in the graph's arena, or are NULL if there is nothing to say. */

typedef struct StopWords {
	const char *name, *kind, *unit, *stack;
	const char *text; /* a sentence, or a few */
} StopWords;

/* For a cause's node. */
StopWords stop_node_words(StopPath *p, const StopNode *node);
/* As a boot's step, but for the members that refer to that graph. */
Step stop_step_plain(const StopStep *step);
StepWords stop_step_words(StopPath *p, const StopStep *step);
/* A sentence on what came after the last that was seen. */
const char *stop_path_unseen(const StopPath *p);
