/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The small files of /run/pevd: the ledger, the last summary, and the initramfs's units and jobs. Each
 * reader gets the input, as if it were of this boot, and what it accepts must be written as it was read.
 */
#include <fcntl.h>
#include <zlib.h>

#include "base/file.h"
#include "daemon/reading-format.h"
#include "sources/ledger.h"
#include "states.h"
#include "model/jobs.h"
#include "model/unit-starts.h"

/* Each begins with its format's name, as a blob, and its version. */
#define LEDGER_VERSION_OFFSET (8 + sizeof("pevd-ledger"))
#define LEDGER_CRC_OFFSET (LEDGER_VERSION_OFFSET + 8)
#define LEDGER_BODY_OFFSET (LEDGER_CRC_OFFSET + 8)
#define SUMMARY_ID_OFFSET (8 + sizeof("pevd-summary") + 8)

#define require_string(array) (require(memchr(array, '\0', sizeof(array))), require_text(array))

/* These go to D-Bus as they are, and an ID is a position. */
static void require_usable(const Ledger *l)
{
	const Gap *gaps = (const Gap *)l->gaps.data;

	for (uint32_t i = 0; i < ledger_size(l); i++) {
		const LedgerEvent *event = ledger_event(l, i);

		require_string(event->event.name);
		require_string(event->event.definition);
		require_string(event->event.error);
		require_string(event->fallback);
		require(event->event.id - 1 < STATE_MAX_EVENTS);
		require(event->event.id == ledger_event(l, 0)->event.id + i);
	}

	for (size_t i = 0; i < l->gaps.size / sizeof(Gap); i++)
		require(gaps[i].cpu < N_CPUS && gaps[i].start <= gaps[i].end);
}

static void try_ledger(const uint8_t *data, size_t size)
{
	CLEANUP(ledger_clear) Ledger ledger = { .head.n_cpus = N_CPUS };
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(buffer_clear) Buffer again = {};

	buffer_put(&file, data, size);
	if (size >= LEDGER_BODY_OFFSET + sizeof(ledger.head.boot_id)) {
		uint64_t crc = crc32(0, data + LEDGER_BODY_OFFSET, size - LEDGER_BODY_OFFSET);

		memcpy(file.data + LEDGER_CRC_OFFSET, &crc, sizeof(crc));
		memcpy(ledger.head.boot_id, data + LEDGER_BODY_OFFSET, sizeof(ledger.head.boot_id));
	}

	put_file("ledger", file.data, file.size);
	if (ledger_load(&ledger, AT_FDCWD) < 0) {
		require(ledger_size(&ledger) == 0 && access("ledger", F_OK) < 0);
		return;
	}

	require_usable(&ledger);
	require(ledger_save(&ledger, AT_FDCWD) == 0 && file_read(AT_FDCWD, "ledger", &again) == 0);
	/* Its name is a blob, which may go on after a NUL. */
	if (data[0] == sizeof("pevd-ledger"))
		require_same(&file, &again);
}

static int read_summary(Reader in, const uint8_t *boot_id, Buffer *again)
{
	CLEANUP(reading_clear) Reading reading = {};
	static State *machine;
	int r;

	machine = machine ?: fuzz_state_new();
	require(reading_init(&reading, machine->n_tallies) == 0);
	for (uint32_t i = 0; i < reading.n; i++)
		reading.events[i].name = machine->tallies[i].event->name;

	r = reading_decode(&reading, boot_id, in);
	for (uint32_t i = 0; i < reading.n; i++)
		for (uint32_t k = 0; k < ranking_size(&reading.events[i].tasks); k++)
			require_text(ranking_name(&reading.events[i].tasks, k));

	reading_encode(&reading, boot_id, again);
	return r;
}

static void try_summary(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer first = {};
	CLEANUP(buffer_clear) Buffer second = {};
	uint8_t boot_id[16] = {};

	if (size >= SUMMARY_ID_OFFSET + sizeof(boot_id))
		memcpy(boot_id, data + SUMMARY_ID_OFFSET, sizeof(boot_id));
	if (read_summary(reader_of(data, size), boot_id, &first) < 0)
		return;

	require(read_summary(reader_of(first.data, first.size), boot_id, &second) == 0);
	require_same(&first, &second);
}

static int read_units(const uint8_t *data, size_t size, Buffer *again)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(units_clear) Units units = {};
	int r;

	require(text);
	units_init(&units);
	r = units_decode(&units, text);
	units_encode(&units, again);
	return r;
}

static void try_units(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer first = {};
	CLEANUP(buffer_clear) Buffer second = {};

	if (read_units(data, size, &first) < 0)
		return;

	require(read_units(first.data, first.size, &second) == 0);
	require_same(&first, &second);
}

static int read_jobs(const uint8_t *data, size_t size, Buffer *again)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(arena_clear) Arena arena = {};
	BootJobs jobs = {};
	int r;

	require(text);
	r = jobs_decode(&jobs, &arena, text);
	FOR_EACH(job, jobs) {
		require_text(job->name);
		require_text(job->result ?: "");
		require_text(job->after ?: "");
	}

	jobs_encode(&jobs, again);
	return r;
}

static void try_jobs(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer first = {};
	CLEANUP(buffer_clear) Buffer second = {};
	int r = read_jobs(data, size, &first);

	require(may_refuse() || (first.size == size && memcmp(first.data, data, size) == 0));
	if (r < 0)
		return;

	require(read_jobs(first.data, first.size, &second) == 0);
	require_same(&first, &second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	try_ledger(data, size);
	try_summary(data, size);
	try_units(data, size);
	try_jobs(data, size);
	return 0;
}
