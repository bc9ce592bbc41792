/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/timeline.h"

/*
 * The last soft reboot, among the records. To the kernel it is part of the runtime phase, and so it stays
 * for the history and for every question about the running machine. Its entries in the profile have a tag
 * besides, by which its record finds them. Times are by the records' clock.
 */
typedef struct SoftSpan {
	uint64_t number; /* 0 if there has been none */
	uint64_t start, end; /* the end is UINT64_MAX until it has finished */
	int64_t clock_offset; /* as in a timeline */
} SoftSpan;

static inline uint8_t soft_span_tag(const SoftSpan *span)
{
	return span->number > 0 ? (span->number - 1) % UINT8_MAX + 1 : 0;
}

static inline bool soft_span_has(const SoftSpan *span, uint64_t time)
{
	return time < span->end && time >= span->start;
}

/* A tag comes round again. So a fold, which takes an old entry's minute, also takes an earlier tag. */
static inline bool soft_span_owns(const SoftSpan *span, const struct EntryKey *key)
{
	return key->soft_reboot == soft_span_tag(span) &&
	       (key->minute == 0 ||
		key->minute >= profile_minute(span->start - span->clock_offset) - 1);
}

/* Leaves of the two what lies in the span, as the userspace phase. */
int soft_span_extract(const SoftSpan *span, Profile *p, Timeline *t);
