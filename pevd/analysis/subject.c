/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/subject.h"

#include "analysis/leads.h"

/* A candidate from elsewhere is taken to follow the whole history. */
void subject_place(Subject *s, Entries history)
{
	size_t n_earlier = history.n;

	for (size_t i = 0; i < history.n; i++)
		FOR_EACH(candidate, s->candidates) {
			if (!streq(history.items[i]->boot_id, (*candidate)->boot_id))
				continue;

			s->looks_back = s->candidates.n <= LOOK_BACK;
			n_earlier = MIN(n_earlier, i);
			if (history.items[i]->is_accepted)
				s->accepted = history.items[i];
		}

	s->earlier =
		entries_since_accepted((Entries){ history.items, s->accepted ? 0 : n_earlier });
	if (s->earlier.n > 0 && s->earlier.items[0]->is_accepted)
		s->accepted = s->earlier.items[0];
}
