/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * A slice is a stretch for which one actor had a CPU, with what let it begin. Slices are numbered
 * from 1 in the order of their starts. Their times are microseconds from the start of the waits.
 *
 * There are too many for a table, so a record has them as pages of text; docs/record-format.md has the
 * form.
 */

typedef enum SliceInput {
	INPUT_GOES_ON, /* the thread kept its CPU */
	INPUT_RESUMED, /* it had been preempted */
	INPUT_WOKEN,
	INPUT_FORKED,
	INPUT_TAKEN, /* it kept its CPU, and read from a socket what `from` had sent */
	INPUT_QUEUED, /* it kept its CPU, and began a work item */
	INPUT_UNSEEN, /* it is not known */
	INPUT_ASLEEP, /* no slice at all: the thread still slept when the record ended */
	N_INPUTS,
} SliceInput;

typedef enum SliceOrigin {
	ORIGIN_TASK,
	ORIGIN_TIMER,
	ORIGIN_DISK,
	ORIGIN_INTERRUPT,
	N_ORIGINS,
} SliceOrigin;

typedef struct Slice {
	uint32_t start, length;
	uint32_t lead; /* how long before the start the input came */
	uint32_t actor;
	/* The task's slice that gave the input. For a disk or an interrupt, its name counted from 1. */
	uint32_t from;
	uint32_t stack; /* in which the thread had slept, counted from 1; 0 if unknown */
	uint16_t cpu;
	uint8_t input;
	uint8_t origin : 2;
	uint8_t was_blocked : 1; /* no signal could have ended that sleep */
	uint8_t was_killed : 1; /* a signal to terminate did */
} Slice;

/* 71 minutes. */
#define SLICE_MAX_TIME (UINT32_MAX - 1)
#define SLICE_MAX_CPUS 8192
/* More than five million context switches need. */
#define SLICES_MAX 6000000

static inline uint32_t slice_end(const Slice *slice)
{
	return slice->start + slice->length;
}

static inline bool slice_has_sender(const Slice *slice)
{
	return slice->input >= INPUT_WOKEN && slice->input <= INPUT_QUEUED;
}

/* Adds pages of at most `room` bytes in all. Returns how many of the slices they hold. */
size_t slices_encode(const Slice *slices, size_t n, size_t room, Arena *arena, Names *pages);

typedef struct SliceReader {
	const Boot *boot;
	const char *at;
	size_t page;
	uint32_t n, start;
} SliceReader;

/* Returns 1, 0 after the last, or -EBADMSG. All that the slice refers to exists. */
int slices_next(SliceReader *reader, Slice *out);
