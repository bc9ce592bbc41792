/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/partial.h"

int partial_note(const Sources *sources, const PmuEvent *event, PhaseRange phases,
		 JournalEntry *entry, Share *out)
{
	PmuShares shares;
	int r = sources_read_shares(sources, event, &shares);
	Share share = pmu_share_in(&sources->status, &shares, phases);

	if (r < 0 || !share_is_partial(share))
		return r;

	journal_entry_add_number(entry, "PEVD_ENABLED_", event->name, share.enabled);
	journal_entry_add_number(entry, "PEVD_RUNNING_", event->name, share.running);
	*out = share;
	return 0;
}
