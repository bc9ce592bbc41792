/* SPDX-License-Identifier: GPL-2.0 */
#include "check/findings.h"

#include <math.h>

int findings_init(Findings *f, const Metrics *m)
{
	*f = (Findings){ .metrics = m, .items = calloc(m->owners.n + 1, sizeof(Finding)) };

	return f->items ? 0 : -ENOMEM;
}

void findings_clear(Findings *f)
{
	for (size_t i = 0; i < f->n; i++)
		json_object_put(f->items[i].stack);
	free(f->items);
	*f = (Findings){};
}

Finding *findings_add(Findings *f, uint32_t owner, Measure measure, double size)
{
	Finding *finding = f->items;

	while (finding < f->items + f->n && finding->owner != owner)
		finding++;

	if (finding == f->items + f->n)
		f->items[f->n++] = (Finding){
			.owner = owner, .size = -INFINITY, .p_value = NAN, .budget = NAN
		};

	if (size > finding->size) {
		finding->measure = measure;
		finding->size = size;
	}

	return finding;
}

double finding_rise(const Findings *f, const Finding *finding, Measure measure)
{
	return metrics_candidate(f->metrics, finding->owner, measure) -
	       metrics_baseline(f->metrics, finding->owner, measure);
}

double findings_pace(const Findings *f, Phase phase)
{
	const double *pace = f->metrics->pace[phase];
	Sizes sizes = f->metrics->sizes;

	return median(pace + sizes.baseline, sizes_candidates(sizes)) /
	       median(pace, sizes.baseline);
}
