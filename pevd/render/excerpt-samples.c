/* SPDX-License-Identifier: GPL-2.0 */
#include "render/excerpt.h"

#include "base/log.h"
#include "render/top.h"

int excerpt_export(const Excerpt *e, Exporter *exporter, FILE *out)
{
	CLEANUP(selection_clear) Selection selection = {};
	CLEANUP(buffer_clear) Buffer when = {};
	const HistoryAnswer *a = &e->answer;
	Query query = a->query;
	int r;

	excerpt_put_cover(e, &when);
	query.when = when.size > 0 ? (const char *)when.data :
				     "The history has no data of that span";
	query.from_ns = MAX(coverage_wall(&e->coverage, e->coverage.from, false), 0);
	query.to_ns = query.from_ns + (e->sampled ? e->sampled->covered : 0);

	r = when.error ?: selection_init(&selection, a->profile, &query, &a->frames.namer);
	return r ?: exporter(&selection, out);
}

int excerpt_rank(const Excerpt *e, RankBy by, Ranking *out)
{
	const HistoryAnswer *a = &e->answer;

	if (e->sampled && top_rank(out, a->profile, &a->query, &a->frames.namer, by) < 0)
		return log_oom();

	ranking_sort(out);
	return 0;
}
