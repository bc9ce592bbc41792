/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "path/path.h"
#include "render/perfetto.h"

/* What the files that make a trace share. */

typedef struct TraceThread {
	uint32_t track;
	uint32_t drawn; /* up to this time of the graph */
} TraceThread;

typedef struct Trace {
	Perfetto out;
	const Boot *boot;
	Path *path;
	Arena arena; /* keeps the first failure */
	uint32_t overview; /* the parent of the phases' and the path's tracks */
	TraceThread *threads; /* by a thread's first actor */
} Trace;

static inline PerfettoArg trace_number(const char *name, int64_t number)
{
	return (PerfettoArg){ name, .is_number = known(number), .number = number };
}

/* An array of zeros, in the arena. NULL on failure. */
static inline void *trace_new_array(Trace *t, size_t n, size_t size)
{
	void *items = arena_reserve(&t->arena, NULL, n + 1, size);

	return items ? memset(items, 0, n * size) : NULL;
}

/* trace-owners.c: initcalls, and systemd's jobs. */
void trace_put_owners(Trace *t);

/* trace-tasks.c: it fills in `threads`. */
void trace_put_tasks(Trace *t);

/* trace-path.c. The flows need the tasks. */
void trace_put_steps(Trace *t);
void trace_put_flows(Trace *t);
