/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/symbols.h"

#include "symbols/symtab.h"

static uint64_t base_of(const FlightRecord *run)
{
	return *(const uint64_t *)flight_body(run);
}

static int compare_runs(const void *a, const void *b)
{
	return COMPARE(base_of(*(const FlightRecord *const *)a),
		       base_of(*(const FlightRecord *const *)b));
}

void flight_symbols_init(FlightSymbols *s, const FlightArea *area, Arena *arena)
{
	*s = (FlightSymbols){};
	FOR_EACH(record, area->records)
		list_add(arena, &s->runs, *record);
	list_sort(s->runs, compare_runs);
}

/* The last that begins at or before the address, or NULL. */
static const FlightRecord *find_run(const FlightSymbols *s, uint64_t address)
{
	size_t low = 0, high = s->runs.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (base_of(s->runs.items[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}

	return low > 0 ? s->runs.items[low - 1] : NULL;
}

const char *flight_symbol(FlightSymbols *s, uint64_t address)
{
	const FlightRecord *run = find_run(s, address);
	size_t length = 0;
	Reader in;

	if (!run)
		return NULL;

	/* A name is made of the run's bytes, and so has room. */
	for (in = flight_rest(run, sizeof(uint64_t));;) {
		uint32_t offset = reader_u32(&in);
		const uint8_t *shared = reader_take(&in, 1);
		const char *rest = (const char *)in.data;

		if (!shared || *shared > length || !reader_take(&in, strnlen(rest, in.left) + 1))
			return NULL;
		if (offset > address - base_of(run))
			return length > 0 ? symtab_kernel_function(s->name) : NULL;

		s->start = base_of(run) + offset;
		length = stpcpy(s->name + *shared, rest) - s->name;
		if (length == 0)
			return NULL;
	}
}
