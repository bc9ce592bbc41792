/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/query.h"

/* What a user has to know about the answer to a query: why it is empty, or what it leaves out. */
typedef struct Explanation {
	bool is_empty;
	/* No sample of any event or time is from such a unit, and none has lost its unit. */
	bool unit_is_unseen;
	Buffer text; /* whole sentences of raw bytes, or nothing */
} Explanation;

/* As much of an event's gaps as a query asks about. */
typedef struct Unsampled {
	uint64_t time; /* added up over the CPUs */
	uint32_t cpu;
	bool has_more_cpus;
} Unsampled;

void unsampled_add(Unsampled *u, const Query *q, uint32_t cpu, uint64_t start, uint64_t end);

void explanation_clear(Explanation *e);
/* Into an empty one. The caller adds what the profile cannot tell. */
void explanation_of_query(Explanation *e, const Query *q, const Profile *p);
void explanation_of_gaps(Explanation *e, const Query *q, const Unsampled *u);
void explanation_add(Explanation *e, const char *format, ...) PRINTF(2, 3);

static inline const char *explanation_text(const Explanation *e)
{
	return e->text.size > 0 ? (const char *)e->text.data : "";
}
