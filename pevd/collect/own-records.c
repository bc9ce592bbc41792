/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/own-records.h"

#include "collect/batch.h"
#include "collect/bpf-scan.h"
#include "collect/comms.h"
#include "collect/mapped-files.h"

typedef struct Stamped {
	uint64_t time;
	BatchItem *item;
} Stamped;

void own_records_init(OwnRecords *r)
{
	*r = (OwnRecords){ .comms = TABLE_OF(Comm), .files = TABLE_OF(MappedFile) };
}

void own_records_clear(OwnRecords *r)
{
	table_clear(&r->comms);
	table_clear(&r->files);
	module_scan_clear(&r->modules);
}

static size_t size_of(const BatchItem *item)
{
	return sizeof(item->ring) + item->header.size;
}

static Reader body_of(const BatchItem *item)
{
	return reader_of(item + 1, item->header.size - sizeof(item->header));
}

static int compare_stamped(const void *left, const void *right)
{
	const Stamped *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->item, b->item);
}

/* `first` is the time of the first record that follows. */
static void put_gap(OwnRecords *r, const Sources *sources, Buffer *items, uint64_t first)
{
	const PmuStatus *status = &sources->status;
	bool side_band = sources->own->options.side_band;

	comms_rescan(&r->comms);
	batch_put(items, NOTE_GAP, &(Note){ .subject = side_band, .field = !sources->pmu },
		  sizeof(Note), "", 0);
	if (sources->pmu)
		return;

	module_scan_all(&r->modules, items, 0);
	/* Second, for a module's size is only a bound. */
	bpf_scan_all(items, clock_convert(first, status->time, status->boottime), 0);
}

static void follow_modules(OwnRecords *r, const PmuEvent *event, const Sample *sample,
			   Buffer *items)
{
	char name[MODULE_NAME_SIZE];
	ModuleLoadFields load;
	InitcallFields call;

	if (streq(event->name, "module_load")) {
		size_t offset;

		RECORD_FIELDS(event, sample, &load);
		offset = MIN(load.name & 0xffff, sample->raw_size);
		snprintf(name, sizeof(name), "%.*s", (int)(sample->raw_size - offset),
			 (const char *)sample->raw + offset);
		module_scan_load(&r->modules, items, sample->time, sample->tid, name);
	} else if (streq(event->name, "initcall_start")) {
		RECORD_FIELDS(event, sample, &call);
		module_scan_initcall_start(&r->modules, items, sample->time, sample->tid,
					   call.function);
	} else if (streq(event->name, "initcall_finish")) {
		module_scan_initcall_finish(&r->modules, items, sample->time, sample->tid);
	}
}

static void put_sample(OwnRecords *r, const Sources *sources, BatchItem *item, Buffer *items)
{
	const Ledger *ledger = &sources->own->ledger;
	uint64_t id = record_sample_event(body_of(item));
	const PmuEvent *event =
		&ledger_event(ledger, id - ledger_event(ledger, 0)->event.id)->event;
	Sample sample;

	if (record_parse_sample(body_of(item), event->sample_type, &sample) == 0) {
		comms_get(&r->comms, sample.tid, (char *)item + size_of(item) - PMU_COMM_SIZE);
		if (!sources->pmu && pmu_event_is_recorded(event))
			follow_modules(r, event, &sample, items);
	}

	item->ring |= OWN_RING;
	buffer_put(items, item, size_of(item));
}

static void date_mapping(OwnRecords *r, const Sources *sources, BatchItem *item)
{
	const PmuStatus *status = &sources->status;
	const char *path;
	MmapRecord map;
	uint64_t time;

	/* Another profiler's event can have set it. */
	item->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	if (record_parse(body_of(item), &map, sizeof(map), &path, &time) < 0)
		return;

	mapped_files_date(&r->files, &map, path,
			  clock_convert(time, status->time, status->boottime),
			  sources->own->options.quirks.own_device);
	memcpy(item + 1, &map, sizeof(map));
}

static void put_item(OwnRecords *r, const Sources *sources, Stamped stamped, Buffer *items)
{
	BatchItem *item = stamped.item;

	if (item->header.type == PERF_RECORD_SAMPLE) {
		put_sample(r, sources, item, items);
		return;
	}

	if (item->header.type == PERF_RECORD_MMAP2 && sources->own->options.quirks.avoid_build_ids)
		date_mapping(r, sources, item);

	comms_follow(&r->comms, &item->header, body_of(item));
	item->ring = NO_RING;
	if (sources->own->options.side_band)
		buffer_put(items, item, size_of(item));
}

int own_records_read(OwnRecords *r, Sources *sources, Buffer *items)
{
	CLEANUP(buffer_clear) Buffer order = {};
	Own *own = sources->own;
	int error = own_take_records(own, sources->status.time, &sources->status);
	const Stamped *list;
	size_t n;

	for (size_t at = 0; at < own->records.size && error == 0;) {
		Stamped stamped = { .item = (BatchItem *)(own->records.data + at) };
		const struct perf_event_header *header = &stamped.item->header;

		stamped.time = record_time(header);
		buffer_put(&order, &stamped, sizeof(stamped));
		own->had_gap |= header->type == PERF_RECORD_LOST;
		at += size_of(stamped.item);
	}
	if (error < 0 || order.error)
		return -ENOMEM;

	list = (const Stamped *)order.data;
	n = order.size / sizeof(*list);
	if (n > 0)
		qsort(order.data, n, sizeof(*list), compare_stamped);

	/* Nothing says where among these records the gap was, so it is taken to be before them all. */
	module_scan_begin(&r->modules);
	if (own->had_gap)
		put_gap(r, sources, items, n > 0 ? list[0].time : sources->status.time);
	else if (n > 0)
		comms_prune(&r->comms);

	for (size_t i = 0; i < n; i++)
		put_item(r, sources, list[i], items);

	own->had_gap = false;
	buffer_clear(&own->records);
	return items->error;
}
