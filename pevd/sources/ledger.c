/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/ledger.h"

#include <fcntl.h>
#include <zlib.h>

#include "base/file.h"
#include "config/parameters.h"

#define FILE_NAME "ledger"
#define TEMPORARY_FILE FILE_NAME ".new"
#define FILE_FORMAT "pevd-ledger"
#define FILE_VERSION 2

/* Beside one for each event and CPU. */
#define MAX_GAPS(n_cpus) (1024 + 16 * (size_t)(n_cpus))
/* All events on 8,192 CPUs, with all their gaps, take 99 MiB. */
#define MAX_FILE_SIZE (128 << 20)

void ledger_clear(Ledger *l)
{
	buffer_clear(&l->events);
	buffer_clear(&l->counts);
	buffer_clear(&l->gaps);
	buffer_clear(&l->joins);
}

/* All that pevd puts there is printable ASCII, and D-Bus gets it as it is. */
static bool is_text(const char *s, size_t size)
{
	size_t n = 0;

	while (n < size && s[n] >= ' ' && s[n] <= '~')
		n++;
	return n < size && s[n] == '\0';
}

#define IS_TEXT(array) is_text(array, sizeof(array))

static bool is_valid(const Ledger *l)
{
	const Gap *gaps = (const Gap *)l->gaps.data;

	for (uint32_t i = 0; i < ledger_size(l); i++) {
		const LedgerEvent *e = ledger_event(l, i);
		uint32_t first = ledger_event(l, 0)->event.id;

		/* The IDs follow those of the kernel's events. */
		if (first == 0 || first > PARAMETER_MAX_EVENTS + 1 || e->event.id != first + i ||
		    !IS_TEXT(e->event.name) || !IS_TEXT(e->event.definition) ||
		    !IS_TEXT(e->event.error) || !IS_TEXT(e->fallback))
			return false;
	}

	for (size_t i = 0; i < l->gaps.size / sizeof(*gaps); i++)
		if (gaps[i].cpu >= l->head.n_cpus || gaps[i].start > gaps[i].end)
			return false;

	return true;
}

static int decode(Ledger *l, Reader in)
{
	Buffer *parts[] = { &l->events, &l->counts, &l->gaps, &l->joins };
	struct LedgerHead head;
	uint64_t version, crc;

	if (!streq(reader_string(&in), FILE_FORMAT))
		return -EBADMSG;

	version = reader_u64(&in);
	if (version != FILE_VERSION)
		return in.error ?: -EPROTONOSUPPORT;

	crc = reader_u64(&in);
	if (in.error || crc != crc32(0, in.data, in.left))
		return -EBADMSG;

	reader_get(&in, &head, sizeof(head));
	if (memcmp(head.boot_id, l->head.boot_id, sizeof(head.boot_id)) != 0)
		return -ESTALE;

	for (size_t i = 0; i < ELEMENTSOF(parts); i++) {
		Reader part = reader_blob(&in);

		buffer_put(parts[i], part.data, part.left);
		if (parts[i]->error)
			return parts[i]->error;
	}

	if (in.error || in.left > 0 || head.n_cpus != l->head.n_cpus ||
	    head.phase > PHASE_RUNTIME || l->events.size % sizeof(LedgerEvent) != 0 ||
	    ledger_size(l) > LEDGER_MAX_EVENTS ||
	    l->counts.size != sizeof(LedgerCount) * ledger_size(l) * head.n_cpus ||
	    l->joins.size != sizeof(Joins) * ledger_size(l) || l->gaps.size % sizeof(Gap) != 0 ||
	    !is_valid(l))
		return -EBADMSG;

	l->head = head;
	return 0;
}

int ledger_load(Ledger *l, int dir_fd)
{
	CLEANUP(buffer_clear) Buffer file = {};
	int r = file_read_at_most(dir_fd, FILE_NAME, MAX_FILE_SIZE, &file) ?:
			decode(l, reader_of(file.data, file.size));

	if (r < 0)
		ledger_clear(l);
	if (r < 0 && r != -ENOENT)
		renameat(dir_fd, FILE_NAME, dir_fd, FILE_NAME ".rejected");
	return r;
}

/* Like the checkpoint it need not outlive the machine, so it is not synced. */
int ledger_save(const Ledger *l, int dir_fd)
{
	CLEANUP(buffer_clear) Buffer header = {};
	CLEANUP(buffer_clear) Buffer body = {};
	CLEANUP(closep) int fd = -1;
	int r;

	buffer_put(&body, &l->head, sizeof(l->head));
	buffer_put_blob(&body, l->events.data, l->events.size);
	buffer_put_blob(&body, l->counts.data, l->counts.size);
	buffer_put_blob(&body, l->gaps.data, l->gaps.size);
	buffer_put_blob(&body, l->joins.data, l->joins.size);

	buffer_put_string(&header, FILE_FORMAT);
	buffer_put_u64(&header, FILE_VERSION);
	buffer_put_u64(&header, crc32(0, body.data, body.size));
	if (header.error || body.error)
		return -ENOMEM;

	fd = openat(dir_fd, TEMPORARY_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	r = file_write_fd(fd, header.data, header.size) ?: file_write_fd(fd, body.data, body.size);
	if (r == 0 && renameat(dir_fd, TEMPORARY_FILE, dir_fd, FILE_NAME) < 0)
		r = negative_errno();
	return r;
}

int ledger_add(Ledger *l, const LedgerEvent *event)
{
	if (ledger_size(l) >= LEDGER_MAX_EVENTS)
		return -ENOSPC;

	for (uint32_t cpu = 0; cpu < l->head.n_cpus; cpu++)
		buffer_put(&l->counts, &(LedgerCount){}, sizeof(LedgerCount));
	buffer_put(&l->joins, &(Joins){}, sizeof(Joins));
	if (!l->counts.error && !l->joins.error)
		buffer_put(&l->events, event, sizeof(*event));

	return l->counts.error ?: l->joins.error ?: l->events.error;
}

void ledger_set_start(Ledger *l, uint32_t position, uint64_t time, uint64_t boottime)
{
	ledger_event(l, position)->event.since = time;
	ledger_event(l, position)->since = boottime;
	for (uint32_t cpu = 0; cpu < l->head.n_cpus; cpu++)
		ledger_count(l, position, cpu)->watched = boottime;
}

void ledger_remove_last(Ledger *l)
{
	l->events.size -= sizeof(LedgerEvent);
	l->counts.size -= sizeof(LedgerCount) * l->head.n_cpus;
	l->joins.size -= sizeof(Joins);
}

void ledger_add_gap(Ledger *l, Gap gap)
{
	Gap *gaps = (Gap *)l->gaps.data, *last = NULL;
	size_t n = l->gaps.size / sizeof(Gap);
	Joins *joins = ledger_joins(l, gap.event);

	if (gap.start >= gap.end)
		return;

	for (size_t i = n; i-- > 0;) {
		if (gaps[i].event != gap.event || gaps[i].cpu != gap.cpu)
			continue;
		if (gaps[i].start <= gap.start && gap.end <= gaps[i].end)
			return;

		last = last ?: &gaps[i];
		if (gaps[i].end < gap.start)
			break;
	}

	if (!last || n < MAX_GAPS(l->head.n_cpus)) {
		buffer_put(&l->gaps, &gap, sizeof(gap));
		return;
	}

	joins->n++;
	joins->watched += gap.start - MIN(gap.start, last->end);
	last->start = MIN(last->start, gap.start);
	last->end = MAX(last->end, gap.end);
}

void ledger_end_gap(Ledger *l, uint32_t position, uint32_t cpu, uint64_t now)
{
	LedgerCount *count = ledger_count(l, position, cpu);

	ledger_add_gap(l, (Gap){ position, cpu, count->watched, now });
	count->watched = now;
}

void ledger_enter_phase(Ledger *l, Phase phase, uint64_t now)
{
	LedgerCount *counts = (LedgerCount *)l->counts.data;

	for (; l->head.phase < phase; l->head.phase++) {
		l->head.phase_end[l->head.phase] = now;
		for (size_t i = 0; i < l->counts.size / sizeof(*counts); i++)
			counts[i].phase_end[l->head.phase] = counts[i].value;
	}
}
