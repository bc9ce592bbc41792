/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/ranking.h"
#include "model/selection.h"

/* Adds the query's samples to the ranking, each under one name. It fails only for memory. */
int top_rank(Ranking *r, const Profile *p, const Query *q, const FrameNamer *namer, RankBy by);
