/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "sources/sources.h"
#include "system/journal.h"

/* If the event lacked a counter for part of these phases, say so in the entry and in `out`. */
int partial_note(const Sources *sources, const PmuEvent *event, PhaseRange phases,
		 JournalEntry *entry, Share *out);
