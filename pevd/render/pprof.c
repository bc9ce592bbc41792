/* SPDX-License-Identifier: GPL-2.0 */
/* A gzipped profile.proto, as github.com/google/pprof defines it. */
#include "render/profile.h"

#include <inttypes.h>

#include "base/text.h"
#include "record/gzip.h"
#include "render/protobuf.h"

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATION_ID = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3,

	LABEL_KEY = 1,
	LABEL_STR = 2,

	MAPPING_ID = 1,
	MAPPING_MEMORY_START = 2,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILE_OFFSET = 4,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_ADDRESS = 3,
	LOCATION_LINE = 4,

	LINE_FUNCTION_ID = 1,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

/* A loader maps whole pages, and pprof's readers count on that. */
#define LOADER_PAGE 4096
/* Where a file is said to lie if its own addresses are not known. pprof takes 0 for a kernel's. */
#define STAND_IN_START 0x400000

/* Its ID is its position plus 1. */
typedef struct Location {
	struct LocationKey {
		uint32_t name, mapping; /* as the selection has them */
		int64_t offset; /* in the file, or -1 */
	} key;
} Location;

/* Of one of the selection's mappings. */
typedef struct Use {
	bool is_used;
	int64_t end; /* of the last offset in it */
	uint64_t outermost; /* the weight of the stacks that begin in it */
} Use;

typedef struct Writer {
	Pool strings;
	Table locations;
	uint32_t *location_ids; /* by stack */
	Use *uses;
	Buffer profile, message, inner; /* one for each level of nesting */
} Writer;

static void writer_clear(Writer *w)
{
	pool_clear(&w->strings);
	table_clear(&w->locations);
	free(w->location_ids);
	free(w->uses);
	buffer_clear(&w->profile);
	buffer_clear(&w->message);
	buffer_clear(&w->inner);
}

/* As its index in the string table. */
static void put_string(Writer *w, Buffer *out, unsigned field, const char *bytes)
{
	CLEANUP(freep) char *text = text_escape(bytes);
	int id = text ? pool_add(&w->strings, text) : -ENOMEM;

	if (id < 0)
		out->error = id;
	else
		protobuf_put_number(out, field, id);
}

static void put_value_type(Writer *w, unsigned field, const char *type, const char *unit)
{
	put_string(w, &w->message, VALUE_TYPE_TYPE, type);
	put_string(w, &w->message, VALUE_TYPE_UNIT, unit);
	protobuf_put_nested(&w->profile, field, &w->message);
}

/* All are strings, because pprof drops a label whose number is 0, as a CPU's may be. */
static void put_label(Writer *w, const char *key, const char *value)
{
	put_string(w, &w->inner, LABEL_KEY, key);
	put_string(w, &w->inner, LABEL_STR, value);
	protobuf_put_nested(&w->message, SAMPLE_LABEL, &w->inner);
}

static void put_sample(Writer *w, const Selection *s, const Sample *sample)
{
	const struct EntryKey *key = &sample->entry->key;
	char number[sizeof("0x") + 16];
	Use *outermost = NULL;

	for (uint32_t id = sample->stack; id != STACK_ROOT;
	     id = profile_frame(s->profile, id).caller) {
		const Location *location = table_at(&w->locations, w->location_ids[id] - 1);

		protobuf_put_varint(&w->inner, w->location_ids[id]);
		if (location->key.offset >= 0)
			outermost = &w->uses[location->key.mapping];
	}
	if (outermost)
		outermost->outermost += sample->entry->weight;
	protobuf_put_nested(&w->message, SAMPLE_LOCATION_ID, &w->inner);

	protobuf_put_varint(&w->inner, sample->entry->samples);
	protobuf_put_varint(&w->inner, sample->entry->weight);
	protobuf_put_nested(&w->message, SAMPLE_VALUE, &w->inner);

	put_label(w, "task", pool_get(&s->tasks, sample->task));
	put_label(w, "unit", profile_string(s->profile, key->unit));
	put_label(w, "phase", phase_name(key->phase));

	snprintf(number, sizeof(number), "%u", key->cpu);
	put_label(w, "cpu", key->cpu == CPU_FOLDED ? "[folded]" : number);

	if (key->address != 0) {
		snprintf(number, sizeof(number), "0x%" PRIx64, key->address);
		put_label(w, "address", number);
	}

	protobuf_put_nested(&w->profile, PROFILE_SAMPLE, &w->message);
}

static int add_location(Writer *w, const Selection *s, uint32_t stack)
{
	int mapping = s->namer->locate(s->namer->userdata, stack);
	struct LocationKey key = { selection_name_id(s, stack), mapping, -1 };

	if (mapping < 0)
		return mapping;

	key.offset = mapping_kept_offset(&s->namer->mappings->items[mapping],
					 profile_frame(s->profile, stack).offset);
	return TABLE_ADD(&w->locations, Location, &key);
}

static int add_locations(Writer *w, const Selection *s)
{
	w->location_ids = calloc(s->profile->stacks.n, sizeof(*w->location_ids));
	if (!w->location_ids)
		return -ENOMEM;

	for (uint32_t i = 0; i < s->n_samples; i++)
		for (uint32_t id = s->samples[i].stack; id != STACK_ROOT && !w->location_ids[id];
		     id = profile_frame(s->profile, id).caller) {
			int position = add_location(w, s, id);

			if (position < 0)
				return position;
			w->location_ids[id] = position + 1;
		}

	w->uses = calloc(s->namer->mappings->n + 1, sizeof(*w->uses));
	return w->uses ? 0 : -ENOMEM;
}

/* A file lies at its own addresses, so they also serve for addr2line and objdump. */
static uint64_t address_of(const BootMapping *mapping, int64_t offset)
{
	return known(mapping->address) ? mapping->address - mapping->offset + offset :
					 STAND_IN_START + offset;
}

/*
 * Each claims to be named in full, so that pprof keeps these names unless it is forced. Left to itself
 * it would take them from whatever file has the path, and Go's pprof compares no build IDs.
 */
static void put_mapping(Writer *w, const Selection *s, uint32_t position)
{
	const BootMapping *mapping = &s->namer->mappings->items[position];
	int64_t start = 0, end = w->uses[position].end;

	if (known(mapping->address)) {
		start = mapping->offset - MIN(mapping->offset % LOADER_PAGE, mapping->address);
		end = mapping->offset + mapping->size;
	}

	protobuf_put_number(&w->message, MAPPING_ID, position + 1);
	if (end > 0) {
		end += -end & (LOADER_PAGE - 1);
		protobuf_put_number(&w->message, MAPPING_MEMORY_START, address_of(mapping, start));
		protobuf_put_number(&w->message, MAPPING_MEMORY_LIMIT, address_of(mapping, end));
		protobuf_put_number(&w->message, MAPPING_FILE_OFFSET, start);
	}
	put_string(w, &w->message, MAPPING_FILENAME, mapping->name);
	if (mapping->build_id)
		put_string(w, &w->message, MAPPING_BUILD_ID, mapping->build_id);
	protobuf_put_number(&w->message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_put_nested(&w->profile, PROFILE_MAPPING, &w->message);
}

/* pprof takes the first for the main program. */
static void put_mappings(Writer *w, const Selection *s)
{
	uint32_t first = 0;

	for (uint32_t i = 0; i < s->namer->mappings->n; i++)
		if (w->uses[i].outermost > w->uses[first].outermost)
			first = i;

	if (w->uses[first].is_used)
		put_mapping(w, s, first);
	for (uint32_t i = 0; i < s->namer->mappings->n; i++)
		if (i != first && w->uses[i].is_used)
			put_mapping(w, s, i);
}

static void put_location(Writer *w, const Selection *s, uint32_t position)
{
	const struct LocationKey *key = table_at(&w->locations, position);
	Use *use = &w->uses[key->mapping];

	use->is_used = true;
	use->end = MAX(use->end, key->offset + 1);

	protobuf_put_number(&w->message, LOCATION_ID, position + 1);
	protobuf_put_number(&w->message, LOCATION_MAPPING_ID, key->mapping + 1);
	if (key->offset >= 0)
		protobuf_put_number(&w->message, LOCATION_ADDRESS,
				    address_of(&s->namer->mappings->items[key->mapping],
					       key->offset));
	protobuf_put_number(&w->inner, LINE_FUNCTION_ID, key->name + 1);
	protobuf_put_nested(&w->message, LOCATION_LINE, &w->inner);
	protobuf_put_nested(&w->profile, PROFILE_LOCATION, &w->message);
}

/* Given a system name too, pprof would shorten it. */
static void put_function(Writer *w, uint64_t id, const char *name)
{
	protobuf_put_number(&w->message, FUNCTION_ID, id);
	put_string(w, &w->message, FUNCTION_NAME, name);
	protobuf_put_nested(&w->profile, PROFILE_FUNCTION, &w->message);
}

static int write_gzipped(const Buffer *data, FILE *out)
{
	CLEANUP(buffer_clear) Buffer packed = {};
	int r = gzip_pack(data, &packed);

	if (r == 0)
		fwrite(packed.data, 1, packed.size, out);
	return r;
}

int export_pprof(const Selection *s, FILE *out)
{
	const Query *q = s->query;
	const char *unit = q->counts_ns ? "nanoseconds" : "count";
	CLEANUP(writer_clear) Writer w = { .locations = TABLE_OF(Location) };

	/* The string table must begin with the empty string. */
	pool_init(&w.strings);
	if (pool_add(&w.strings, "") < 0 || add_locations(&w, s) < 0)
		return -ENOMEM;

	/* pprof shows the last type unless told otherwise. */
	put_value_type(&w, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(&w, PROFILE_SAMPLE_TYPE, "weight", unit);
	put_value_type(&w, PROFILE_PERIOD_TYPE, q->event_name, unit);
	if (q->when && q->from_ns > 0)
		protobuf_put_number(&w.profile, PROFILE_TIME_NANOS, q->from_ns);
	if (q->to_ns > q->from_ns)
		protobuf_put_number(&w.profile, PROFILE_DURATION_NANOS, q->to_ns - q->from_ns);

	for (uint32_t i = 0; i < pool_size(s->names); i++)
		put_function(&w, i + 1, pool_get(s->names, i));
	for (uint32_t i = 0; i < w.locations.n; i++)
		put_location(&w, s, i);
	for (uint32_t i = 0; i < s->n_samples; i++)
		put_sample(&w, s, &s->samples[i]);
	put_mappings(&w, s);
	for (uint32_t i = 0; i < pool_size(&w.strings); i++)
		protobuf_put_string(&w.profile, PROFILE_STRING_TABLE, pool_get(&w.strings, i));

	return w.profile.error ?: write_gzipped(&w.profile, out);
}
