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
	MAPPING_FILENAME = 5,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING_ID = 2,
	LOCATION_LINE = 4,

	LINE_FUNCTION_ID = 1,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
};

#define ONLY_MAPPING 1

typedef struct Writer {
	Pool strings;
	Buffer profile, message, inner; /* one for each level of nesting */
} Writer;

static void writer_clear(Writer *w)
{
	pool_clear(&w->strings);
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

	for (uint32_t id = sample->call; id != CALL_ROOT; id = selection_call(s, id)->key.caller)
		protobuf_put_varint(&w->inner, selection_call(s, id)->key.name + 1);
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

/* One mapping that claims to be named in full, so that pprof looks for no binary. */
static void put_mapping(Writer *w)
{
	protobuf_put_number(&w->message, MAPPING_ID, ONLY_MAPPING);
	put_string(w, &w->message, MAPPING_FILENAME, "[pevd]");
	protobuf_put_number(&w->message, MAPPING_HAS_FUNCTIONS, true);
	protobuf_put_nested(&w->profile, PROFILE_MAPPING, &w->message);
}

/* A function, and a location of the same ID. Given a system name too, pprof would shorten it. */
static void put_function(Writer *w, uint64_t id, const char *name)
{
	protobuf_put_number(&w->message, FUNCTION_ID, id);
	put_string(w, &w->message, FUNCTION_NAME, name);
	protobuf_put_nested(&w->profile, PROFILE_FUNCTION, &w->message);

	protobuf_put_number(&w->message, LOCATION_ID, id);
	protobuf_put_number(&w->message, LOCATION_MAPPING_ID, ONLY_MAPPING);
	protobuf_put_number(&w->inner, LINE_FUNCTION_ID, id);
	protobuf_put_nested(&w->message, LOCATION_LINE, &w->inner);
	protobuf_put_nested(&w->profile, PROFILE_LOCATION, &w->message);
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
	CLEANUP(writer_clear) Writer w = {};

	/* The string table must begin with the empty string. */
	pool_init(&w.strings);
	if (pool_add(&w.strings, "") < 0)
		return -ENOMEM;

	/* pprof shows the last type unless told otherwise. */
	put_value_type(&w, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(&w, PROFILE_SAMPLE_TYPE, "weight", unit);
	put_value_type(&w, PROFILE_PERIOD_TYPE, q->event_name, unit);
	if (q->to_ns > q->from_ns)
		protobuf_put_number(&w.profile, PROFILE_DURATION_NANOS, q->to_ns - q->from_ns);

	put_mapping(&w);
	for (uint32_t i = 0; i < pool_size(s->names); i++)
		put_function(&w, i + 1, pool_get(s->names, i));
	for (uint32_t i = 0; i < s->n_samples; i++)
		put_sample(&w, s, &s->samples[i]);
	for (uint32_t i = 0; i < pool_size(&w.strings); i++)
		protobuf_put_string(&w.profile, PROFILE_STRING_TABLE, pool_get(&w.strings, i));

	return w.profile.error ?: write_gzipped(&w.profile, out);
}
