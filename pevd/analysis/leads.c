/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/leads.h"

#include <math.h>

int leads_init(Leads *l, const Metrics *m)
{
	*l = (Leads){ .metrics = m, .items = calloc(m->owners.n + 1, sizeof(Lead)) };

	return l->items ? 0 : -ENOMEM;
}

void leads_clear(Leads *l)
{
	free(l->items);
	*l = (Leads){};
}

Lead *leads_add(Leads *l, uint32_t owner, Measure measure, double size)
{
	Lead *lead = l->items;

	while (lead < l->items + l->n && lead->owner != owner)
		lead++;

	if (lead == l->items + l->n)
		l->items[l->n++] =
			(Lead){ .owner = owner, .size = -INFINITY, .p_value = NAN, .budget = NAN };

	if (size > lead->size) {
		lead->measure = measure;
		lead->size = size;
	}

	return lead;
}

double lead_rise(const Leads *l, const Lead *lead, Measure measure)
{
	return metrics_candidate(l->metrics, lead->owner, measure) -
	       metrics_baseline(l->metrics, lead->owner, measure);
}

double leads_pace(const Leads *l, Phase phase)
{
	const double *pace = l->metrics->pace[phase];
	Sizes sizes = l->metrics->sizes;

	return median(pace + sizes.baseline, sizes_candidates(sizes)) /
	       median(pace, sizes.baseline);
}
