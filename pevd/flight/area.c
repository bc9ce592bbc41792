/* SPDX-License-Identifier: GPL-2.0 */

/*
 * An area has no head and no index, so each slot is tried as the start of a record. A record's lap and
 * offset give its position in all that was ever written there. The newest one thus tells where the head
 * was, and whatever lies between two intact ones has been damaged.
 *
 * What follows the head of an area that was never filled may be an earlier boot's, and tells nothing.
 * Only the areas whose newest record matters most begin as zeros.
 */

#include "flight/area.h"

#define WORD sizeof(uint64_t)
/* Checks that fail may read an area so many times over. Leftovers take one, and decay far less. */
#define MAX_WASTE 4

static const struct {
	uint32_t areas;
	size_t size;
} types[N_FLIGHT_TYPES] = {
	[FLIGHT_SYMBOLS] = { 1 << FLIGHT_AREA_SYMBOLS, sizeof(uint64_t) },
	[FLIGHT_KERNEL] = { 1 << FLIGHT_AREA_BOOT, sizeof(FlightKernel) },
	[FLIGHT_EVENT] = { 1 << FLIGHT_AREA_BOOT, sizeof(PmuEvent) },
	[FLIGHT_MESSAGE] = { 1 << FLIGHT_AREA_PANIC, 0 },
	[FLIGHT_LOG] = { 1 << FLIGHT_AREA_PANIC, 0 },
	[FLIGHT_MODULE] = { 1 << FLIGHT_AREA_MODULES, sizeof(FlightModule) },
	[FLIGHT_STATE] = { 1 << FLIGHT_AREA_STATE, sizeof(FlightState) },
	[FLIGHT_HIT] = { 1 << FLIGHT_AREA_RARE, sizeof(uint64_t) },
	[FLIGHT_TASK] = { 1 << FLIGHT_AREA_TASK, sizeof(FlightTask) },
	[FLIGHT_COUNTS] = { 1 << FLIGHT_AREA_COUNTS | 1 << FLIGHT_AREA_PHASES,
			    sizeof(FlightCounts) },
	[FLIGHT_WAKE] = { 1 << FLIGHT_AREA_WAKES, sizeof(FlightWake) },
	[FLIGHT_SAMPLE] = { 1 << FLIGHT_AREA_PANIC | 1 << FLIGHT_AREA_CLOCK |
				    1 << FLIGHT_AREA_SAMPLES,
			    sizeof(FlightSample) },
};

typedef struct Found {
	const FlightRecord *record;
	uint64_t start, end; /* positions */
} Found;

typedef struct Scan {
	FlightAreaId id;
	const uint8_t *data;
	uint32_t size;
	uint64_t seed; /* of a record at its start */
	LIST(Found) found;
	Arena scratch;
} Scan;

static void scan_clear(Scan *s)
{
	arena_clear(&s->scratch);
}

static uint64_t digest_words(uint64_t digest, const void *data, size_t size)
{
	for (size_t at = 0; at < size; at += WORD) {
		uint64_t word;

		memcpy(&word, (const uint8_t *)data + at, WORD);
		digest = (digest ^ word) * FLIGHT_PRIME;
		digest ^= digest >> 32;
	}

	return digest;
}

bool flight_header_is_intact(const FlightHeader *header)
{
	size_t skip = offsetof(FlightHeader, nonce);

	return header->check ==
	       (uint32_t)digest_words(0, (const uint8_t *)header + skip, sizeof(*header) - skip);
}

static uint32_t room_of(const FlightRecord *record)
{
	return (record->size + FLIGHT_SLOT - 1) / FLIGHT_SLOT * FLIGHT_SLOT;
}

static bool is_plausible(const Scan *s, const FlightRecord *record)
{
	return record->type < N_FLIGHT_TYPES && types[record->type].areas & 1U << s->id &&
	       record->size >= sizeof(*record) + types[record->type].size &&
	       record->size % WORD == 0 && record->size <= MIN(s->size, FLIGHT_MAX_RECORD) &&
	       record->cpu < FLIGHT_MAX_CPUS && record->time < FLIGHT_MAX_TIME;
}

/* NULL if it fails its check. One that goes on at the start of the area is copied. */
static const FlightRecord *take_record(const Scan *s, uint32_t at, Arena *arena)
{
	const FlightRecord *record = (const FlightRecord *)(s->data + at);
	size_t first = MIN(record->size, s->size - at);
	FlightRecord head = *record;
	uint64_t digest;
	uint8_t *copy;

	head.check = 0;
	digest = digest_words(s->seed + at, &head, sizeof(head));
	digest = digest_words(digest, record + 1, first - sizeof(head));
	if ((uint32_t)digest_words(digest, s->data, record->size - first) != record->check)
		return NULL;
	if (first == record->size)
		return record;

	copy = arena_reserve(arena, NULL, record->size, 1);
	if (copy)
		memcpy(mempcpy(copy, record, first), s->data, record->size - first);
	return (const FlightRecord *)copy;
}

static void find_records(Scan *s, Arena *arena)
{
	uint64_t waste = 0;

	for (uint32_t at = 0; at < s->size && waste <= (uint64_t)MAX_WASTE * s->size;) {
		const FlightRecord *head = (const FlightRecord *)(s->data + at), *record = NULL;
		uint64_t start = (uint64_t)head->lap * s->size + at;

		if (is_plausible(s, head)) {
			record = take_record(s, at, arena);
			waste += record ? 0 : head->size;
		}
		if (record)
			list_add(&s->scratch, &s->found,
				 { record, start, start + room_of(record) });
		at += record ? room_of(record) : FLIGHT_SLOT;
	}
}

static int compare_positions(const void *a, const void *b)
{
	return COMPARE(((const Found *)a)->start, ((const Found *)b)->start);
}

/* Where records differ in size, the newest can have overwritten the start of the oldest. */
static uint64_t largest_stump(FlightAreaId id)
{
	return id == FLIGHT_AREA_RARE || id == FLIGHT_AREA_CLOCK || id == FLIGHT_AREA_SAMPLES ?
		       FLIGHT_MAX_RECORD - FLIGHT_SLOT :
		       0;
}

static uint64_t damage_after(const Scan *s, uint64_t head)
{
	static const uint8_t zeros[FLIGHT_SLOT];
	uint64_t damaged = 0;

	/* This one has just the size that it needs. */
	if (s->id == FLIGHT_AREA_SYMBOLS)
		return s->size - MIN(head, s->size);
	if (s->id != FLIGHT_AREA_STATE && s->id != FLIGHT_AREA_TASK && s->id != FLIGHT_AREA_PANIC)
		return 0;

	for (uint64_t at = head; at < s->size; at += FLIGHT_SLOT)
		damaged += memcmp(s->data + at, zeros, FLIGHT_SLOT) != 0 ? FLIGHT_SLOT : 0;
	return damaged;
}

static FlightArea put_in_order(Scan *s, size_t most, Arena *arena)
{
	uint64_t head = list_last(s->found)->end, tail = head - MIN(head, s->size), next = tail;
	FlightArea area = {};

	FOR_EACH(found, s->found) {
		bool is_oldest = next == tail;
		uint64_t gap;

		/* An earlier lap shows through where a write never reached the memory. */
		if (found->start < next)
			continue;

		gap = found->start - next;
		if (gap > (is_oldest && tail > 0 ? largest_stump(s->id) : 0)) {
			area.damaged += gap;
			/* In a full ring, what is missing before the oldest may have been the newest. */
			area.first_after_damage =
				is_oldest && head >= s->size ?
					SIZE_MAX :
					MAX(area.first_after_damage, area.records.n);
		}

		next = found->end;
		if (head - found->start > most)
			continue;

		area.is_whole |= found->start == 0;
		list_add(arena, &area.records, found->record);
	}

	area.damaged += damage_after(s, head);
	return area;
}

FlightArea flight_area_read(const FlightHeader *header, FlightAreaId id, uint32_t lane, size_t most,
			    Arena *arena)
{
	uint32_t offset = header->areas[id].offset + lane * header->areas[id].size;
	CLEANUP(scan_clear)
	Scan s = { id, (const uint8_t *)header + offset, header->areas[id].size,
		   .seed = header->nonce + offset };

	find_records(&s, arena);
	arena->error = arena->error ?: s.scratch.error;
	if (s.found.n > 0) {
		list_sort(s.found, compare_positions);
		return put_in_order(&s, most, arena);
	}

	/* These three are written before anything else. */
	if (id == FLIGHT_AREA_SYMBOLS || id == FLIGHT_AREA_BOOT || id == FLIGHT_AREA_STATE)
		return (FlightArea){ .damaged = s.size, .first_after_damage = SIZE_MAX };

	return (FlightArea){ .damaged = damage_after(&s, 0), .is_whole = true };
}

const char *flight_read_string(Reader *in)
{
	const uint8_t *end = in->error ? NULL : memchr(in->data, 0, in->left);

	return reader_take(in, end ? (size_t)(end - in->data) / WORD * WORD + WORD : SIZE_MAX) ?:
												 "";
}
