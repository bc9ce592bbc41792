/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/flight.h"

#include <endian.h>
#include <inttypes.h>

#include "base/text.h"

/* The newest so many bytes of each kind of ring are read, over all CPUs. */
#define MAX_SAMPLES_SIZE (16 << 20)
#define MAX_WAKES_SIZE (4 << 20)
#define MAX_RARE_SIZE (2 << 20)
#define MAX_SMALL_SIZE (1 << 20)
#define MAX_EVENTS 512
/* Nine years of nanoseconds. */
#define MAX_COUNT (UINT64_C(1) << 58)

/* They lie one after the other, so that no byte is read twice. */
static bool areas_fit(const FlightHeader *header)
{
	uint64_t end = sizeof(*header);

	for (FlightAreaId id = 0; id < N_FLIGHT_AREAS; id++) {
		uint64_t offset = header->areas[id].offset, size = header->areas[id].size;

		if (offset < end || offset % FLIGHT_SLOT || size % FLIGHT_SLOT)
			return false;
		end = offset + size * (id < FLIGHT_FIRST_LANE_AREA ? 1 : header->n_lanes);
	}

	return end <= header->size && header->n_lanes > 0 && header->n_lanes <= FLIGHT_MAX_CPUS;
}

static int check_header(const FlightHeader *header, size_t size, uint64_t address, Why *why)
{
	if (size < sizeof(*header) || !flight_has_magic(header))
		return why_set(why, -ENODATA, "it holds no flight record");
	if (header->version != FLIGHT_VERSION)
		return why_set(why, -EPROTONOSUPPORT,
			       "it is of version %" PRIu32 ", and this pevd reads version %d",
			       header->version, FLIGHT_VERSION);
	if (header->magic != FLIGHT_MAGIC || !flight_header_is_intact(header) ||
	    header->size > FLIGHT_MAX_SIZE || !areas_fit(header))
		return why_set(why, -EBADMSG, "its header is damaged");
	if (address != FLIGHT_ANYWHERE && address != header->address)
		return why_set(why, -EBADMSG, "it was written at %#" PRIx64 ", and has moved",
			       header->address);
	if (size < header->size)
		return why_set(why, -EBADMSG, "it had %" PRIu32 " bytes, and now has %zu",
			       header->size, size);

	return 0;
}

static FlightArea read_area(Flight *f, FlightAreaId id, uint32_t lane, size_t most)
{
	FlightArea area = flight_area_read(f->header, id, lane, most, &f->arena);

	f->damaged += area.damaged;
	if (id == FLIGHT_AREA_COUNTS)
		return area;

	FOR_EACH(record, area.records) {
		f->start = MIN(f->start, (*record)->time);
		f->end = MAX(f->end, (*record)->time);
		/* The rest is written after the panic, as are every CPU's counts. */
		if (id == FLIGHT_AREA_PANIC)
			break;
	}

	return area;
}

/* No kernel keeps more there, and each is looked at for each event. */
static FlightArea read_few(Flight *f, FlightAreaId id, uint32_t lane)
{
	FlightArea area = read_area(f, id, lane, (size_t)N_BOOT_PHASES * FLIGHT_MAX_RECORD);

	if (area.records.n > N_BOOT_PHASES) {
		area.records.items += area.records.n - N_BOOT_PHASES;
		area.records.n = N_BOOT_PHASES;
	}

	return area;
}

static int compare_lanes(const void *a, const void *b)
{
	return COMPARE(((const FlightLane *)a)->cpu, ((const FlightLane *)b)->cpu);
}

static void read_lanes(Flight *f)
{
	uint32_t n = f->header->n_lanes;
	bool is_taken[FLIGHT_MAX_CPUS] = {};

	for (uint32_t i = 0; i < n; i++) {
		FlightLane lane = {
			.task = read_few(f, FLIGHT_AREA_TASK, i),
			.counts = read_few(f, FLIGHT_AREA_COUNTS, i),
			.phases = read_few(f, FLIGHT_AREA_PHASES, i),
			.wakes = read_area(f, FLIGHT_AREA_WAKES, i, MAX_WAKES_SIZE / n),
			.clock = read_area(f, FLIGHT_AREA_CLOCK, i, MAX_SAMPLES_SIZE / n),
			.samples = read_area(f, FLIGHT_AREA_SAMPLES, i, MAX_SAMPLES_SIZE / n),
		};
		const FlightRecord **any = list_first(lane.task.records)	   ?:
						   list_first(lane.counts.records) ?:
						   list_first(lane.phases.records) ?:
						   list_first(lane.wakes.records)  ?:
						   list_first(lane.clock.records)  ?:
						   list_first(lane.samples.records);

		if (!any || is_taken[(*any)->cpu])
			continue;

		lane.cpu = (*any)->cpu;
		is_taken[lane.cpu] = true;
		list_add(&f->arena, &f->lanes, lane);
	}

	list_sort(f->lanes, compare_lanes);
}

static void take_kernel(Flight *f, const FlightRecord *record)
{
	const FlightKernel *kernel = flight_body(record);
	Reader in = flight_rest(record, sizeof(*kernel));

	if (kernel->start > record->time || kernel->n_cpus > FLIGHT_MAX_CPUS)
		return;

	f->kernel = kernel;
	f->start = MIN(f->start, kernel->start);
	f->release = flight_read_string(&in);
	f->version = flight_read_string(&in);
	f->machine = flight_read_string(&in);
	f->cmdline = flight_read_string(&in);
}

static void take_event(Flight *f, const FlightRecord *record)
{
	Reader in = flight_rest(record, sizeof(PmuEvent));
	FlightEvent event = { *(const PmuEvent *)flight_body(record), flight_read_string(&in) };
	PmuEvent *is = &event.is;

	is->name[sizeof(is->name) - 1] = '\0';
	is->definition[sizeof(is->definition) - 1] = '\0';
	is->error[sizeof(is->error) - 1] = '\0';
	if (is->id > FLIGHT_MAX_EVENT_ID || is->since >= FLIGHT_MAX_TIME ||
	    f->events.n == MAX_EVENTS)
		return;

	FOR_EACH(other, f->events)
		if (streq(other->is.name, is->name) || (is->id && other->is.id == is->id))
			return;

	list_add(&f->arena, &f->events, event);
}

static void read_boot(Flight *f)
{
	FlightArea area = read_area(f, FLIGHT_AREA_BOOT, 0, MAX_SMALL_SIZE);

	FOR_EACH(record, area.records)
		((*record)->type == FLIGHT_KERNEL ? take_kernel : take_event)(f, *record);
	FOR_EACH(event, f->events)
		if (event->is.id > 0)
			f->by_id[event->is.id] = event;
}

/* As a UUID of version 8, which no kernel gives a boot. */
static void make_boot_id(uint64_t nonce, uint8_t out[16])
{
	const uint64_t words[] = { htobe64(nonce), htobe64(nonce * FLIGHT_PRIME) };

	memcpy(out, words, sizeof(words));
	out[6] = (out[6] & 0x0f) | 0x80;
	out[8] = (out[8] & 0x3f) | 0x80;
}

static void read_state(Flight *f)
{
	FlightArea area = read_area(f, FLIGHT_AREA_STATE, 0, MAX_SMALL_SIZE);
	uint8_t id[16] = {};

	f->state = area.records.n > 0 ? flight_body(*list_last(area.records)) : NULL;
	if (f->state && memcmp(f->state->boot_id, id, sizeof(id)) != 0)
		memcpy(id, f->state->boot_id, sizeof(id));
	else
		make_boot_id(f->header->nonce, id);
	text_hex(f->boot_id, id, sizeof(id));
	f->unread = f->state ? f->state->unread : 0;

	if (f->panic.records.n > 0 || (f->state && f->state->end == FLIGHT_END_PANIC))
		f->stopped = STOP_PANIC;
	else if (f->state && f->state->end == FLIGHT_END_SHUTDOWN)
		f->stopped = STOP_SHUTDOWN;
	else if (f->state && f->state->end == FLIGHT_END_NONE && area.damaged == 0)
		f->stopped = STOP_UNCLEAN;
}

static bool tells_time(const FlightRecord *record)
{
	return ((const FlightCounts *)flight_body(record))->boottime < FLIGHT_MAX_TIME;
}

static int64_t offset_of(const FlightRecord *record)
{
	return (int64_t)record->time -
	       (int64_t)((const FlightCounts *)flight_body(record))->boottime;
}

static void take_clocks(Flight *f, const FlightRecord *newest, const FlightRecord *finished)
{
	const FlightCounts *clocks = flight_body(newest);

	f->last_offset = offset_of(newest);
	f->boot_offset = offset_of(finished ?: newest);
	/* Until the kernel has read the hardware's clock, it believes that it is 1970. */
	if (clocks->realtime > clocks->boottime + NSEC_PER_SEC && clocks->realtime < INT64_MAX)
		f->realtime = (int64_t)(clocks->realtime - clocks->boottime);
}

static void find_phases_and_clocks(Flight *f)
{
	const FlightRecord *newest = NULL, *finished = NULL;

	FOR_EACH(lane, f->lanes) {
		FOR_EACH(item, lane->phases.records) {
			const FlightRecord *record = *item;

			if (record->detail >= N_BOOT_PHASES || !tells_time(record))
				continue;

			f->phase = MAX(f->phase, record->detail + 1U);
			f->phase_end[record->detail] = record->time;
			finished = record->detail == PHASE_USERSPACE ? record : finished;
			newest = newest && newest->time > record->time ? newest : record;
		}
		FOR_EACH(item, lane->counts.records) {
			const FlightRecord *record = *item;

			if (record->detail > PHASE_RUNTIME || !tells_time(record))
				continue;

			f->phase = MAX(f->phase, record->detail);
			newest = newest && newest->time > record->time ? newest : record;
		}
	}

	if (newest)
		take_clocks(f, newest, finished);
}

int flight_parse(Flight *f, const void *region, size_t size, uint64_t address, Why *why)
{
	int r = check_header(region, size, address, why);

	*f = (Flight){ .header = region, .start = FLIGHT_MAX_TIME, .realtime = UNKNOWN };
	f->release = f->version = f->machine = f->cmdline = "";
	if (r < 0)
		return r;

	read_boot(f);
	f->symbols = read_area(f, FLIGHT_AREA_SYMBOLS, 0, SIZE_MAX);
	f->panic = read_area(f, FLIGHT_AREA_PANIC, 0, MAX_SMALL_SIZE);
	f->modules = read_area(f, FLIGHT_AREA_MODULES, 0, MAX_SMALL_SIZE);
	f->rare = read_area(f, FLIGHT_AREA_RARE, 0, MAX_RARE_SIZE);
	read_state(f);
	read_lanes(f);
	find_phases_and_clocks(f);

	if (f->arena.error)
		return why_set_errno(why, f->arena.error);
	return f->start <= f->end ? 0 : why_set(why, -EBADMSG, "only its header is left");
}

void flight_clear(Flight *f)
{
	arena_clear(&f->arena);
}

uint64_t flight_reach(const Flight *f, const FlightArea *area)
{
	if (area->is_whole)
		return f->start;

	return area->records.n > 0 ? area->records.items[0]->time : f->end;
}

bool flight_is_spared(const FlightLane *lane, const PmuEvent *event)
{
	if (!(event->flags & PMU_EVENT_NOHZ))
		return false;

	FOR_EACH(record, lane->clock.records)
		if ((*record)->detail == event->id)
			return false;

	return true;
}

const FlightEvent *flight_tracepoint(const Flight *f, const char *name, const char *tracepoint)
{
	FOR_EACH(event, f->events) {
		const char *rest = startswith(event->is.definition, tracepoint);

		if (event->is.id > 0 && streq(event->is.name, name) && rest && strchr(",", rest[0]))
			return event;
	}

	return NULL;
}

const FlightCount *flight_count(const FlightRecord *record, const FlightEvent *event)
{
	const FlightCount *count;
	Reader in;

	if (!record || event->is.id == 0 || event->is.flags & PMU_EVENT_HARDWARE)
		return NULL;

	in = flight_rest(record, sizeof(FlightCounts) + (event->is.id - 1) * sizeof(*count));
	count = reader_take(&in, sizeof(*count));
	return count && count->value < MAX_COUNT && count->lost < MAX_COUNT ? count : NULL;
}

const FlightRecord *flight_last_counts(const FlightLane *lane, const FlightEvent *event)
{
	const FlightArea *areas[] = { &lane->phases, &lane->counts };
	const FlightRecord *newest = NULL;

	for (size_t i = 0; i < ELEMENTSOF(areas); i++)
		FOR_EACH(record, areas[i]->records)
			if (flight_count(*record, event) &&
			    (!newest || (*record)->time >= newest->time))
				newest = *record;

	return newest;
}

FlightCount flight_total(const Flight *f, const FlightEvent *event)
{
	FlightCount total = {};

	FOR_EACH(lane, f->lanes) {
		const FlightCount *count = flight_count(flight_last_counts(lane, event), event);

		if (count)
			total = (FlightCount){ MIN(total.value + count->value, MAX_COUNT),
					       MIN(total.lost + count->lost, MAX_COUNT) };
	}

	return total;
}
