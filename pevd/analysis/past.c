/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/past.h"

#include "analysis/leads.h"
#include "base/log.h"
#include "base/progress.h"

/* Of a history that is too long, the middle is left out. So many are enough for the reference. */
#define FIRST_BOOTS ((size_t)3 * REFERENCE_BOOTS)

Past *past_free(Past *past)
{
	if (!past)
		return NULL;

	for (size_t i = 0; i < MAX_BOOTS; i++)
		boot_free(past->boots[i]);
	metrics_free(past->metrics);
	free(past);
	return NULL;
}

/* Of a baseline that is too long, the last boots are taken. */
static void select_entries(Past *past, const Subject *s)
{
	size_t room = s->has_baseline ? MAX_SIDE : MAX_BOOTS - s->candidates.n;
	size_t n_first = s->has_baseline ? 0 : FIRST_BOOTS;

	for (size_t i = 0; i < s->earlier.n; i++) {
		CatalogEntry *entry = s->earlier.items[i];

		if (entry->is_damaged)
			continue;

		if (!streq(entry->kind, s->kind)) {
			past->n_unlike++;
			past->unlike = entry;
		} else if (!entry->finished) {
			past->n_unfinished++;
		} else {
			past->is_cut = past->n == room;
			if (past->is_cut)
				memmove(past->entries + n_first, past->entries + n_first + 1,
					(--past->n - n_first) * sizeof(*past->entries));
			past->entries[past->n++] = entry;
			past->n_lent += i < s->n_lent;
		}
	}
}

static int add_boot(Past *past, CatalogEntry *entry, Boot *boot, bool stays)
{
	size_t position = past->n_all++;
	int r = past->metrics ? metrics_add(past->metrics, boot) : 0;

	if (past->metrics)
		past->metrics->boots[position] = NULL;
	past->entries[position] = entry;
	past->boots[position] = stays ? boot : boot_free(boot);
	return r;
}

/* The last `n_staying` stay in memory, since they are likely to be the baseline. */
static int read_earlier(Past *past, size_t n_staying)
{
	CLEANUP(progress_end) Progress progress = {};
	size_t n_lent = past->n_lent;
	int r = 0;

	progress_begin(&progress, "Reading the earlier boots", past->n);
	for (size_t i = 0; i < past->n && r == 0; i++) {
		Boot *boot = NULL;

		if (catalog_read_or_skip(past->entries[i], WITH_OWNERS, &boot) == 0)
			r = add_boot(past, past->entries[i], boot, i + n_staying >= past->n);
		else
			past->n_lent -= i < n_lent;
		progress_step(&progress);
	}

	past->n = past->n_all;
	return r;
}

/* Whether boots may be missing between this one and the one before it. */
static bool has_gap_before(const Past *past, size_t boot)
{
	if (boot == 0)
		return false;

	return (past->is_cut && boot == FIRST_BOOTS) ||
	       (past->entries[boot - 1]->is_kept &&
		past->entries[boot - 1]->number + 1 != past->entries[boot]->number);
}

static size_t find_first_gap(const Past *past)
{
	for (size_t boot = 0; boot < past->n; boot++)
		if (has_gap_before(past, boot))
			return boot;

	return 0;
}

int past_read(const Subject *s, size_t baseline_boots, Past **out)
{
	CLEANUP(past_freep) Past *past = calloc(1, sizeof(*past));
	size_t n_staying = s->has_baseline     ? MAX_SIDE :
			   s->candidates.n > 0 ? baseline_boots + LOOK_BACK :
						 0;
	int r = 0;

	if (!past)
		return log_oom();

	select_entries(past, s);
	if (!s->has_baseline && !s->budgets_only)
		r = metrics_begin(past->n + s->candidates.n, MAX_BOOTS, &past->metrics);
	r = r ?: read_earlier(past, n_staying);
	FOR_EACH(entry, s->candidates) {
		Boot *boot = NULL;

		r = r						     ?:
			    catalog_read(*entry, WITH_OWNERS, &boot) ?:
			    add_boot(past, *entry, boot, true);
	}
	if (r < 0)
		return r;

	if (past->metrics) {
		metrics_finish(past->metrics);
		if (course_follow(&past->course, past->metrics, baseline_boots,
				  find_first_gap(past)))
			return log_oom();
	}

	*out = TAKE_PTR(past);
	return 0;
}

int past_measure(Past *past, const Choice *choice, Metrics **out)
{
	CLEANUP(metrics_freep) Metrics *m = NULL;
	int r = metrics_begin(choice->sizes.boots, choice->sizes.baseline, &m);

	for (size_t i = 0; i < choice->sizes.boots && r == 0; i++) {
		Boot **boot = &past->boots[choice->boots[i]];

		if (!*boot &&
		    catalog_read_or_skip(past->entries[choice->boots[i]], WITH_OWNERS, boot) < 0)
			return PAST_HAS_CHANGED;
		r = metrics_add(m, *boot);
	}
	if (r != 0)
		return r;

	m->sizes.n_needed = choice->sizes.n_needed > 0 ? sizes_candidates(choice->sizes) : 0;
	metrics_finish(m);
	*out = TAKE_PTR(m);
	return 0;
}

void past_narrow(Past *past, const Choice *choice)
{
	bool is_chosen[MAX_BOOTS] = {};

	for (size_t i = 0; i < choice->sizes.boots; i++)
		is_chosen[choice->boots[i]] = true;
	for (size_t i = 0; i + LOOK_BACK < past->n; i++)
		if (!is_chosen[i])
			past->boots[i] = boot_free(past->boots[i]);
}

Since past_find_onset(const Past *past, const Choice *choice, uint32_t owner, Measure measure,
		      Arena *arena)
{
	Onset onset = course_onset(&past->course, choice, owner, measure);
	const CatalogEntry *entry;

	if (onset.boot >= past->n || onset.boot < past->n_lent)
		return (Since){};

	entry = past->entries[onset.boot];
	return (Since){ arena_copy(arena, entry->boot_id), entry->realtime ?: UNKNOWN,
			has_gap_before(past, onset.boot), onset.is_gradual };
}
