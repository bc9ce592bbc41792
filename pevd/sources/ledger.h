/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "sources/recipe.h"

/*
 * What the patched kernel keeps of its events, for those that pevd runs itself: their definitions,
 * their counts and the phases. It is saved for the next process. The phases and an event's own `since`
 * are by the records' clock. The other times are CLOCK_BOOTTIME, so that a suspend does not move them.
 */

#define LEDGER_MAX_EVENTS 128

typedef struct LedgerEvent {
	PmuEvent event;
	Recipe recipe;
	uint64_t since;
	uint64_t by_bpf; /* its count is a counter's; otherwise it is perf's */
	char fallback
		[128]; /* why its count or its samples are not BPF's, if they could have been */
} LedgerEvent;

/* Of one event on one CPU. */
typedef struct LedgerCount {
	uint64_t value, phase_end[N_BOOT_PHASES], written, lost;
	uint64_t counter; /* what the counter said when it was last read */
	uint64_t watched; /* until when perf watched, or the CPU was offline */
	uint64_t online; /* the CPU was, when last seen */
} LedgerCount;

typedef struct Gap {
	uint32_t event; /* its position */
	uint32_t cpu;
	uint64_t start, end;
} Gap;

/* What joining has done to one event's list of gaps. */
typedef struct Joins {
	uint64_t n;
	uint64_t watched; /* the time between them, which the list has as unwatched */
} Joins;

typedef struct Ledger {
	struct LedgerHead {
		uint8_t boot_id[16];
		uint32_t n_cpus, phase;
		uint64_t start, phase_end[N_BOOT_PHASES];
		uint64_t side_band_lost;
	} head;
	Buffer events, counts, gaps, joins;
} Ledger;

void ledger_clear(Ledger *l);

/* Into one that has only its boot ID and number of CPUs, and that an error leaves so. */
int ledger_load(Ledger *l, int dir_fd);
int ledger_save(const Ledger *l, int dir_fd);

static inline uint32_t ledger_size(const Ledger *l)
{
	return l->events.size / sizeof(LedgerEvent);
}

static inline LedgerEvent *ledger_event(const Ledger *l, uint32_t position)
{
	return (LedgerEvent *)l->events.data + position;
}

static inline LedgerCount *ledger_count(const Ledger *l, uint32_t position, uint32_t cpu)
{
	return (LedgerCount *)l->counts.data + (size_t)position * l->head.n_cpus + cpu;
}

static inline Joins *ledger_joins(const Ledger *l, uint32_t position)
{
	return (Joins *)l->joins.data + position;
}

int ledger_add(Ledger *l, const LedgerEvent *event);
/* One moment, by both clocks. */
void ledger_set_start(Ledger *l, uint32_t position, uint64_t time, uint64_t boottime);
void ledger_remove_last(Ledger *l);

/* Past a bound, gaps are joined and never dropped. One that is listed already is not listed again. */
void ledger_add_gap(Ledger *l, Gap gap);
/* Nothing watched from `watched` until `now`. */
void ledger_end_gap(Ledger *l, uint32_t position, uint32_t cpu, uint64_t now);

/* End each phase before this one, with the counts as they stand. */
void ledger_enter_phase(Ledger *l, Phase phase, uint64_t now);
