/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/chunk.h"
#include "history/named.h"
#include "model/history-files.h"

/*
 * Answers questions about a folder of history; docs/history-format.md has what is in it.
 *
 * A span selects every slice that it overlaps, whole. Nothing is split or estimated, so an answer can be
 * about somewhat more time than was asked for. Its stretches say which, and a rate is a count divided
 * by the `covered` beside it.
 *
 * Wall-clock times are nanoseconds since 1970, as the clock showed them. So after a step back a span can
 * select two stretches of one boot. Only a clock that had not been set yet is corrected, by the first
 * one of that boot that had.
 */

#define HISTORY_MAX_BUCKETS 4096

typedef struct History History;

/* It reads only the blocks' headers. It logs nothing. With NULL, it is empty to begin with. */
int history_open(const char *folder, History **out);
/*
 * HISTORY_FOLDER, which need not exist, and what the running boot has not written there yet. That
 * causes no write. If the daemon does not answer, it warns, and the answers end that much earlier.
 */
int history_open_running(History **out);
History *history_free(History *h);
DEFINE_CLEANUP(History *, history_free)

typedef struct HistoryBoot {
	char id[BOOT_ID_SIZE];
	int64_t start, end; /* of its data, by CLOCK_BOOTTIME */
	int64_t wall_start, wall_end; /* the earliest and the latest; both may be UNKNOWN */
} HistoryBoot;

/* In the order in which they were first written. They last until the next question. */
const HistoryBoot *history_boots(const History *h, size_t *n);
/* NULL if it has nothing of that boot. */
const HistoryBoot *history_boot(const History *h, const char *id);

typedef struct HistorySpan {
	const char *
		boot_id; /* with one, the times are its CLOCK_BOOTTIME; with NULL, the wall clock's */
	int64_t from, to; /* `to` is not part of it; INT64_MIN and INT64_MAX leave it open */
} HistorySpan;

/* How much of the samples is wanted. Less is faster, and leaves more room for the rest. */
typedef enum HistoryDetail {
	HISTORY_NO_SAMPLES,
	HISTORY_TASKS, /* units and tasks; every stack is "[folded]" */
	HISTORY_LEAVES, /* and the innermost frames: for `top`, unless the event is off_cpu */
	HISTORY_STACKS,
} HistoryDetail;

typedef struct HistoryQuestion {
	HistorySpan span;
	PhaseRange phases; /* selects slices, so it holds for all of the answer */
	int32_t cpu; /* -1 for any. It holds for the samples and the hits; a tally has each CPU's count */

	HistoryDetail detail;
	const char *event; /* whose samples are wanted */
	const char *unit; /* of those, as query_set_unit() takes it; "" for any */

	bool wants_hits;
	const char *const *hit_events; /* ends in NULL; NULL for all */

	/*
	 * With buckets, the span must have both ends. Bucket i begins at span.from + i * bucket_ns, and there
	 * are as many as the span needs. A slice goes to the one that has its middle, or is nearest to that.
	 */
	int64_t bucket_ns; /* 0 for none */
} HistoryQuestion;

/* Only counts, of all phases and CPUs. */
HistoryQuestion history_question(HistorySpan span);

/* Selected slices of one boot that follow each other with no gap, under one clock, and alike in kind. */
typedef struct HistoryStretch {
	char boot_id[BOOT_ID_SIZE];
	int64_t start, end; /* CLOCK_BOOTTIME */
	int64_t offset; /* add it for the wall clock; UNKNOWN if the boot has none */
	int64_t grain; /* the longest slice */
	bool is_suspended;
	bool is_pending; /* it is not on the disk yet */
} HistoryStretch;

/* An event that ran in some selected slice. */
typedef struct HistorySum {
	HistoryEvent event; /* as it was last; its `total` is UNKNOWN */
	bool is_redefined; /* it had another definition earlier in the span */
	int64_t covered; /* the length of the slices in which it ran */
	HistoryTally tally;
} HistorySum;

/* Of an event in a bucket. With no `covered`, it did not run then. */
typedef struct HistoryRate {
	int64_t covered;
	int64_t count; /* on the question's CPU; UNKNOWN as in a tally, or if only the sum is known */
	int64_t lost;
} HistoryRate;

typedef struct HistoryBucket {
	/* With no `covered`, it has no data, or lies within a slice that went to another bucket. */
	int64_t covered;
	int64_t from, to; /* of its slices, by the span's clock; they may reach beyond the bucket */
	LIST(HistoryRate)
	rates; /* by position in `sums`; later ones that are missing did not run */
} HistoryBucket;

typedef struct HistoryHit {
	BootHit hit; /* its time is CLOCK_BOOTTIME */
	const char *boot_id;
	int64_t wall; /* may be UNKNOWN */
} HistoryHit;

/* The latest so many hits are kept, and the others are counted as `unlisted` in their sums. */
#define HISTORY_MAX_HITS 20000

typedef struct HistoryAnswer {
	LIST(HistoryStretch) stretches; /* by the span's clock; the rest of the span has no data */
	int64_t covered; /* the length of those that are not suspended */
	LIST(HistorySum) sums;
	LIST(HistoryBucket) buckets;
	LIST(HistoryHit) hits; /* by their own times and not by slices; oldest first */

	/*
	 * With samples: `profile`, `query` and `frames.namer` are what top_rank(), selection_init() and
	 * explanation_of_query() take. An entry's `minute` is its bucket plus 1, or 0 without buckets. Use
	 * query_matches() on the entries: the profile also has those that may or may not match, because they
	 * have lost their unit or CPU. Without a CPU in the question, no entry has one.
	 */
	Profile *profile;
	Query query; /* its times are the stretches', by the span's clock */
	NamedFrames frames;
	/* Of the entries that match: all, and those that have lost some of what `detail` asks for. */
	uint64_t weight, samples, folded_weight;

	/* Parts that could not be read, and may have been in the span. */
	uint32_t n_damaged;
	uint32_t n_newer; /* in the format of a later pevd */

	Arena arena;
} HistoryAnswer;

/*
 * It logs nothing. The answer borrows the question's strings, must not move, and has to be cleared even
 * after a failure. Returns -EINVAL for a span that cannot have such buckets, and -E2BIG past a limit
 * of docs/history-format.md.
 */
int history_ask(History *h, const HistoryQuestion *question, HistoryAnswer *out);
void history_answer_clear(HistoryAnswer *a);

/* On all CPUs with -1. It is UNKNOWN for one CPU if only the sum is kept. */
int64_t history_count_on_cpu(const HistoryTally *t, int32_t cpu);
/* NULL if it did not run in the span. */
const HistorySum *history_sum(const HistoryAnswer *a, const char *event);
