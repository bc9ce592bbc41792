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
	RANK_BY_TASK,
	RANK_BY_UNIT,
	RANK_BY_ADDRESS,
} RankBy;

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
