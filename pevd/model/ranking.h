/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/query.h"

/* Weights added up by name, and then put in order. */
typedef struct Ranking {
	Pool names;
	Table rows;
} Ranking;

typedef struct RankingRow {
	uint64_t key; /* in `names` */
	uint64_t weight;
} RankingRow;

typedef enum RankBy {
	/* These two need the frames' names; see render/top.h. */
	RANK_BY_SYMBOL,
	RANK_BY_OBJECT,

	RANK_BY_TASK,
	RANK_BY_UNIT,
	RANK_BY_ADDRESS,
} RankBy;

#define RANK_BY_REFUSAL "Cannot rank by \"%s\"; use symbol, object, task, unit or address."

/* Returns -EINVAL for any other name than those. */
int rank_by_parse(const char *name, RankBy *out);

static inline bool rank_by_needs_names(RankBy by)
{
	return by == RANK_BY_SYMBOL || by == RANK_BY_OBJECT;
}

void ranking_init(Ranking *r);
void ranking_clear(Ranking *r);

/* The name is kept as text; see base/text.h. */
int ranking_add(Ranking *r, const char *name, uint64_t weight);
int ranking_add_profile(Ranking *r, const Profile *p, const Query *q, RankBy by);
/* The same by task, for all of an event's samples. It does not look at each entry. */
int ranking_add_tasks(Ranking *r, const Profile *p, uint16_t event);

/* Heaviest first. Nothing can be added afterwards. */
void ranking_sort(Ranking *r);

static inline uint32_t ranking_size(const Ranking *r)
{
	return r->rows.n;
}

const char *ranking_name(const Ranking *r, uint32_t position);
uint64_t ranking_weight(const Ranking *r, uint32_t position);

void ranking_encode(const Ranking *r, Buffer *out);
int ranking_decode(Ranking *r, Reader *in);
