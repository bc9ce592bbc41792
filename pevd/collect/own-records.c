/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/own-records.h"

#include "base/clock.h"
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

/* The one after `item`, or the first after NULL. */
static BatchItem *next_item(const Buffer *items, const BatchItem *item)
{
	size_t at = item ? (size_t)((const uint8_t *)item - items->data) + batch_item_size(item) :
			   0;

	return !items->error && at < items->size ? (BatchItem *)(items->data + at) : NULL;
}

static int compare_stamped(const void *left, const void *right)
{
	const Stamped *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->item, b->item);
}

static const PmuEvent *event_of(const Sources *sources, uint64_t id)
{
	const Ledger *ledger = &sources->own->ledger;

	return &ledger_event(ledger, id - ledger_event(ledger, 0)->event.id)->event;
}

/* Returns its event if it is a sample, from either kind of ring, that can tell of modules. */
static const PmuEvent *parse_recorded(const Sources *sources, const BatchItem *item, Sample *sample)
{
	const PmuEvent *event = NULL;
	SamplerRecord record;
	SampledItem sampled;

	if (sources->pmu)
		return NULL;

	if (item->header.type == PERF_RECORD_SAMPLE) {
		event = event_of(sources, record_sample_event(batch_body(item)));
		if (record_parse_sample(batch_body(item), event->sample_type, sample) < 0)
			return NULL;
	} else if (item->header.type == NOTE_SAMPLE &&
		   sampled_parse(batch_body(item), &sampled, &record, sample) == 0 &&
		   sampled.event) {
		event = event_of(sources, sampled.event);
	}

	return event && pmu_event_is_recorded(event) ? event : NULL;
}

static const char *loaded_module(const PmuEvent *event, const Sample *sample,
				 char out[MODULE_NAME_SIZE])
{
	ModuleLoadFields load;
	size_t offset;

	RECORD_FIELDS(event, sample, &load);
	offset = MIN(load.name & 0xffff, sample->raw_size);
	snprintf(out, MODULE_NAME_SIZE, "%.*s", (int)(sample->raw_size - offset),
		 (const char *)sample->raw + offset);
	return out;
}

static void expect_modules(OwnRecords *r, const Sources *sources, const Buffer *items)
{
	char name[MODULE_NAME_SIZE];
	Sample sample;

	for (BatchItem *item = NULL; (item = next_item(items, item));) {
		const PmuEvent *event = parse_recorded(sources, item, &sample);

		if (event && streq(event->name, "module_load"))
			module_scan_expect(&r->modules, loaded_module(event, &sample, name));
	}
}

static void follow_modules(OwnRecords *r, const Sources *sources, const BatchItem *item,
			   Buffer *items)
{
	char name[MODULE_NAME_SIZE];
	InitcallFields call;
	Sample sample;
	const PmuEvent *event = parse_recorded(sources, item, &sample);

	if (!event)
		return;

	if (streq(event->name, "module_load")) {
		module_scan_load(&r->modules, items, sample.time, sample.tid,
				 loaded_module(event, &sample, name));
	} else if (streq(event->name, "initcall_start")) {
		RECORD_FIELDS(event, &sample, &call);
		module_scan_initcall_start(&r->modules, items, sample.time, sample.tid,
					   call.function);
	} else if (streq(event->name, "initcall_finish")) {
		module_scan_initcall_finish(&r->modules, items, sample.time, sample.tid);
	}
}

static void name_task(OwnRecords *r, const Sources *sources, BatchItem *item)
{
	const PmuEvent *event = event_of(sources, record_sample_event(batch_body(item)));
	Sample sample;

	if (record_parse_sample(batch_body(item), event->sample_type, &sample) == 0)
		comms_get(&r->comms, sample.tid,
			  (char *)item + batch_item_size(item) - PMU_COMM_SIZE);
	item->ring |= OWN_RING;
}

/* With a legacy hierarchy the default one may be unused, and then has every task in its root. */
static void doubt_root_cgroup(BatchItem *item)
{
	SamplerHeader *header = (SamplerHeader *)((SampledItem *)(item + 1) + 1);

	if (header->cgroup == ROOT_CGROUP)
		header->cgroup = NO_CGROUP;
}

static void date_mapping(OwnRecords *r, const Sources *sources, BatchItem *item)
{
	const PmuStatus *status = &sources->status;
	const char *path;
	MmapRecord map;
	uint64_t time;

	/* Another profiler's event can have set it. */
	item->header.misc &= ~PERF_RECORD_MISC_MMAP_BUILD_ID;
	if (record_parse(batch_body(item), &map, sizeof(map), &path, &time) < 0)
		return;

	mapped_files_date(&r->files, &map, path,
			  clock_convert(time, status->time, status->boottime),
			  sources->own->options.quirks.own_device);
	memcpy(item + 1, &map, sizeof(map));
}

static void put_item(OwnRecords *r, const Sources *sources, BatchItem *item, Buffer *items)
{
	if (item->header.type == PERF_RECORD_SAMPLE)
		name_task(r, sources, item);
	if (item->header.type == NOTE_SAMPLE && sources->own->options.quirks.legacy_cgroups)
		doubt_root_cgroup(item);

	if (item->header.type == PERF_RECORD_SAMPLE || item->header.type == NOTE_SAMPLE) {
		follow_modules(r, sources, item, items);
		buffer_put(items, item, batch_item_size(item));
		return;
	}

	if (item->header.type == PERF_RECORD_MMAP2 && sources->own->options.quirks.avoid_build_ids)
		date_mapping(r, sources, item);

	comms_follow(&r->comms, &item->header, batch_body(item));
	item->ring = NO_RING;
	if (sources->own->options.side_band)
		buffer_put(items, item, batch_item_size(item));
}

/* The sampler's items keep their order, for each says how far its ring has been applied. */
static void stamp(const Buffer *items, bool keep_order, Buffer *order)
{
	uint64_t latest = 0;

	for (BatchItem *item = NULL; (item = next_item(items, item));) {
		latest = MAX(keep_order ? latest : 0, record_time(&item->header));
		buffer_put(order, &(Stamped){ latest, item }, sizeof(Stamped));
	}
}

/* Up to the status's time, or with `all` up to the ring's head. Returns as sampled_read(). */
static bool read_sampled(const OwnRecords *r, const Sources *sources, SamplerRing ring, bool all,
			 Buffer *items)
{
	const Sampler *sampler = sources->own->pinned.sampler;
	const PmuStatus *status = &sources->status;
	uint64_t now = sources->pmu ? status->boottime - clock_time_suspended() : status->time;

	return !sampler ||
	       sampled_read(sampler, ring, sampled_start(&sampler->rings[ring], &r->applied[ring]),
			    all ? UINT64_MAX : now, (int64_t)(status->time - now), items);
}

static bool rare_ring_is_full(const Sampler *sampler)
{
	const BpfRing *ring = sampler ? &sampler->rings[SAMPLER_RARE] : NULL;

	return ring && (unsigned long)(bpf_ring_head(ring) - bpf_ring_tail(ring)) >
			       ring->size - SAMPLER_MAX_RECORD;
}

/* Whether each module that has come since the first of the samples that wait has a record. */
static bool loads_are_known(const Sources *sources)
{
	const PmuEvent *event = sources_find_event(sources, "module_load");
	const Own *own = sources->own;

	if (!own->pinned.sampler)
		return true;

	return event && event->id != 0 && pmu_event_is_recorded(event) &&
	       own_is_pinned(own, event->id - 1) && !rare_ring_is_full(own->pinned.sampler);
}

/* On a stock kernel. A module that is there now may have taken the place of one that was sampled. */
static int begin_modules(OwnRecords *r, const Sources *sources, Buffer *items)
{
	CLEANUP(buffer_clear) Buffer rare = {};
	const Own *own = sources->own;

	if (own->had_gap)
		module_scan_begin_anew(&r->modules);
	else
		module_scan_begin(&r->modules);

	/* After /proc/modules, so that all that it has are among them. */
	(void)read_sampled(r, sources, SAMPLER_RARE, true, &rare);
	expect_modules(r, sources, &rare);
	expect_modules(r, sources, &own->records);

	if (own->had_gap && loads_are_known(sources))
		module_scan_others(&r->modules, items, 0, false);
	return rare.error;
}

static void put_in_order(OwnRecords *r, const Sources *sources, Buffer *order, Buffer *items)
{
	const Stamped *list = (const Stamped *)order->data;
	size_t n = order->size / sizeof(*list);

	if (n > 0)
		qsort(order->data, n, sizeof(*list), compare_stamped);
	for (size_t i = 0; i < n; i++)
		put_item(r, sources, list[i].item, items);
}

int own_records_read(OwnRecords *r, Sources *sources, Buffer *items)
{
	CLEANUP(buffer_clear) Buffer samples = {};
	CLEANUP(buffer_clear) Buffer rare = {};
	CLEANUP(buffer_clear) Buffer order = {};
	const PmuStatus *status = &sources->status;
	Own *own = sources->own;
	int error = own_take_records(own, status->time, status);

	if (error < 0)
		return error;

	r->is_behind = !read_sampled(r, sources, SAMPLER_SAMPLES, false, &samples);
	r->is_behind |= !read_sampled(r, sources, SAMPLER_RARE, false, &rare);

	own->had_gap |= rare_ring_is_full(own->pinned.sampler);
	for (BatchItem *item = NULL; (item = next_item(&own->records, item));)
		own->had_gap |= item->header.type == PERF_RECORD_LOST;

	/* Nothing says where among these records the gap was, so it is taken to be before them all. */
	if (own->had_gap) {
		comms_rescan(&r->comms);
		batch_put(items, NOTE_GAP,
			  &(Note){ .subject = own->options.side_band, .field = !sources->pmu },
			  sizeof(Note), "", 0);
	} else if (own->records.size > 0) {
		comms_prune(&r->comms);
	}

	if (!sources->pmu)
		error = begin_modules(r, sources, items);
	if (!sources->pmu && own->had_gap)
		bpf_scan_all(&own->records, status);

	stamp(&own->records, false, &order);
	stamp(&samples, true, &order);
	stamp(&rare, true, &order);
	if (error < 0 || own->records.error || samples.error || rare.error || order.error)
		return -ENOMEM;

	put_in_order(r, sources, &order, items);
	if (!sources->pmu && own->had_gap)
		module_scan_others(&r->modules, items, status->time, true);

	own->had_gap = false;
	buffer_clear(&own->records);
	return items->error;
}
