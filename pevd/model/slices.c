/* SPDX-License-Identifier: GPL-2.0 */
#include "model/slices.h"

/*
 * A number is written in base 45, the lowest digit first. The last digit is one of the 45 characters
 * from '#' on, and any other is one of the 45 after those, with '~' in place of the backslash.
 */
#define BASE 45
#define LAST_DIGITS '#'
#define MORE_DIGITS (LAST_DIGITS + BASE)
#define MAX_DIGITS 6
#define MAX_SLICE_SIZE (8 * MAX_DIGITS)
#define PAGE_SIZE 65536

static char *put_number(char *at, uint32_t number)
{
	for (; number >= BASE; number /= BASE) {
		char digit = (char)(MORE_DIGITS + number % BASE);

		*at++ = (char)(digit == '\\' ? '~' : digit);
	}

	*at++ = (char)(LAST_DIGITS + number);
	return at;
}

static bool has_stack(const Slice *slice)
{
	return slice->input == INPUT_WOKEN || slice->input == INPUT_ASLEEP;
}

static char *put_slice(char *at, const Slice *s, uint32_t number, uint32_t last_start)
{
	at = put_number(at, s->input + N_INPUTS * (s->origin + N_ORIGINS * (s->was_blocked +
									    2 * s->was_killed)));
	at = put_number(at, s->start - last_start);
	at = put_number(at, s->length);
	at = put_number(at, s->actor);
	at = put_number(at, s->cpu);
	if (slice_has_sender(s)) {
		at = put_number(at, s->lead);
		at = put_number(at, s->origin == ORIGIN_TASK ? number - s->from : s->from);
	}

	return has_stack(s) ? put_number(at, s->stack) : at;
}

size_t slices_encode(const Slice *slices, size_t n, size_t room, Arena *arena, Names *pages)
{
	size_t i = 0;

	for (; i < n && room >= PAGE_SIZE; room -= PAGE_SIZE) {
		char *page = arena_reserve(arena, NULL, PAGE_SIZE, 1), *at = page;

		if (!page)
			break;

		for (; i < n && at - page < PAGE_SIZE - MAX_SLICE_SIZE; i++)
			at = put_slice(at, &slices[i], i + 1, i > 0 ? slices[i - 1].start : 0);
		*at = '\0';
		list_add(arena, pages, page);
	}

	return i;
}

/* After an error `*at` is NULL. */
static ALWAYS_INLINE uint32_t take_number(const char **at)
{
	uint64_t number = 0, factor = 1;

	for (int i = 0; *at && i < MAX_DIGITS; i++, factor *= BASE) {
		unsigned int c = (uint8_t)(*at)[i], digit = (c == '~' ? '\\' : c) - LAST_DIGITS;

		if (digit >= 2 * BASE)
			break;

		number += (digit < BASE ? digit : digit - BASE) * factor;
		if (digit < BASE && number <= UINT32_MAX) {
			*at += i + 1;
			return number;
		}
		if (digit < BASE)
			break;
	}

	*at = NULL;
	return 0;
}

static bool is_valid(const SliceReader *r, const Slice *s)
{
	const BootWaits *waits = &r->boot->waits;

	return s->actor < waits->actors.n && s->stack <= waits->stacks.n && s->lead <= s->start &&
	       (s->origin == ORIGIN_TASK ? s->from < r->n && (s->from > 0) == slice_has_sender(s) :
					   s->from <= waits->origins.n && slice_has_sender(s));
}

int slices_next(SliceReader *r, Slice *out)
{
	const Names *pages = &r->boot->waits.pages;
	uint32_t head, cpu;
	const char *at;
	uint64_t start;

	while (!r->at || !*r->at) {
		if (r->page == pages->n)
			return 0;
		r->at = pages->items[r->page++];
	}

	at = r->at;
	head = take_number(&at);
	*out = (Slice){ .input = head % N_INPUTS,
			.origin = head / N_INPUTS % N_ORIGINS,
			.was_blocked = head / N_INPUTS / N_ORIGINS % 2,
			.was_killed = head / N_INPUTS / N_ORIGINS / 2 % 2 };
	start = (uint64_t)r->start + take_number(&at);
	out->length = take_number(&at);
	out->actor = take_number(&at);
	cpu = take_number(&at);
	r->n++;
	if (slice_has_sender(out)) {
		out->lead = take_number(&at);
		out->from = take_number(&at);
		if (out->origin == ORIGIN_TASK)
			out->from = r->n - out->from;
	}
	if (has_stack(out))
		out->stack = take_number(&at);

	r->at = at;
	r->start = out->start = start;
	out->cpu = cpu;
	return at && start + out->length <= SLICE_MAX_TIME && cpu < SLICE_MAX_CPUS &&
			       r->n <= SLICES_MAX && is_valid(r, out) ?
		       1 :
		       -EBADMSG;
}
