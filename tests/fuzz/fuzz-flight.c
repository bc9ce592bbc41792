/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The input is a flight recorder's region. Wherever it has SEAL_ME for a check it gets the right one, so that
 * mutations reach what lies behind the checks. Whatever is accepted must give a record that reads back.
 */

#include "flight/recover.h"
#include "fuzz.h"
#include "record/record.h"
#include "render/death.h"
#include "symbols/binary.h"

#define SEAL_ME 0x5ea15ea1

/* A sample can name any file of this machine's. */
int __wrap_binary_load(Binary *b, const char *name, const char *identity, Buffer *offsets);
int __wrap_binary_load(Binary *b, const char *name, const char *identity, Buffer *offsets)
{
	return 0;
}

static uint64_t mix(uint64_t digest, uint64_t word)
{
	digest = (digest ^ word) * FLIGHT_PRIME;
	return digest ^ digest >> 32;
}

static void seal_area(uint8_t *region, uint64_t nonce, size_t offset, size_t size)
{
	for (size_t at = 0; at < size; at += FLIGHT_SLOT) {
		FlightRecord *record = (FlightRecord *)(region + offset + at);
		uint64_t digest = nonce + offset + at, word;

		if (record->check != SEAL_ME)
			continue;

		record->check = 0;
		for (size_t i = 0; i < MIN(record->size, size); i += sizeof(word)) {
			memcpy(&word, region + offset + (at + i) % size, sizeof(word));
			digest = mix(digest, word);
		}
		record->check = digest;
	}
}

static void seal(uint8_t *region, size_t size)
{
	FlightHeader *header = (FlightHeader *)region;
	uint64_t digest = 0, word;

	if (size < sizeof(*header) || header->check != SEAL_ME)
		return;

	for (size_t at = offsetof(FlightHeader, nonce); at < sizeof(*header); at += sizeof(word)) {
		memcpy(&word, region + at, sizeof(word));
		digest = mix(digest, word);
	}
	header->check = digest;

	for (FlightAreaId id = 0; id < N_FLIGHT_AREAS; id++) {
		uint64_t at = header->areas[id].offset, step = header->areas[id].size;
		uint32_t n = id < FLIGHT_FIRST_LANE_AREA ? 1 : header->n_lanes;

		for (; n > 0 && step > 0 && (at | step) % FLIGHT_SLOT == 0 && at + step <= size;
		     n--, at += step)
			seal_area(region, header->nonce, at, step);
	}
}

static void require_words(const Boot *boot)
{
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer text = {}, message = {};

	death_put_text(boot, &text);
	require_lines(&text);
	death_make_entry(boot, &entry, &message);
	require_text((const char *)message.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) uint8_t *region = malloc(size + !size);
	CLEANUP(flight_clear) Flight flight = {};
	CLEANUP(replay_clear) Replay replay = {};
	CLEANUP(boot_freep) Boot *boot = boot_new(), *again = boot_new();
	CLEANUP(record_clear) Record record = {};
	Why why;

	require(region && boot && again && setenv("PEVD_SYSROOT", ".", true) == 0);
	seal(memcpy(region, data, size), size);
	if (flight_parse(&flight, region, size, FLIGHT_ANYWHERE, &why) < 0) {
		require(may_refuse() && why.text[0]);
		return 0;
	}

	boot->id = flight.boot_id;
	require(replay_init(&replay, &flight) == 0);
	require(flight_add_boot(&replay, boot) == 0 && flight_add_death(&replay, boot) == 0);
	require(may_refuse() || (flight.damaged == 0 && boot->last.samples.n > 0));

	if (record_pack(&record, boot, WITH_ALL, &why) < 0 ||
	    record_unpack(&record, again, WITH_ALL, &why) < 0)
		fuzz_fail(__FILE__, __LINE__, why.text);
	require_words(again);
	return 0;
}
