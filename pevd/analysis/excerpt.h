/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/coverage.h"
#include "model/ranking.h"

/* A question to the history that has been checked, with its answer. Functions log why they fail. */
typedef struct Excerpt {
	const Window *window;
	HistoryQuestion question;
	HistoryAnswer answer;
	Coverage coverage;
	const HistorySum
		*sampled; /* the event whose samples it has; NULL without data or samples */
	char *unit;
} Excerpt;

/* For excerpt_init(). `unit` is NULL or as it was typed, and `cpu` is -1 for any. */
HistoryQuestion excerpt_question(const Window *w, HistoryDetail detail, const char *event,
				 const char *unit, int64_t cpu);

/*
 * A span without data is no error. One with data fails with -ENOENT if it lacks the question's event,
 * and with -ENODATA if that was not sampled. It must not move, and is cleared even after a failure.
 */
int excerpt_init(Excerpt *e, const Window *w, const HistoryQuestion *question);
/* The same, but `sampled` is NULL where that would fail for the event. */
int excerpt_init_loosely(Excerpt *e, const Window *w, const HistoryQuestion *question);
void excerpt_clear(Excerpt *e);

static inline bool excerpt_has_data(const Excerpt *e)
{
	return e->answer.covered > 0;
}

/* In an excerpt with data. They fail unless the event ran, and the others unless it is of that kind. */
int excerpt_find(const Excerpt *e, const char *event, const HistorySum **out);
int excerpt_find_sampled(const Excerpt *e, const char *event, const HistorySum **out);
int excerpt_find_counted(const Excerpt *e, const char *event, const HistorySum **out);
int excerpt_find_recorded(const Excerpt *e, const char *event, const HistorySum **out);

/* What `top` needs of the samples. */
int excerpt_detail_for(const char *event, const char *by_name, RankBy *by, HistoryDetail *detail);
