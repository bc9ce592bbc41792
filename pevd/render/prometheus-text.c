/* SPDX-License-Identifier: GPL-2.0 */
/* Prometheus's text format, version 0.0.4. The textfile collector refuses timestamps. */
#include "render/prometheus.h"

#include <inttypes.h>

#include "render/json.h"

#define VALUE_SIZE 32

void exposition_clear(Exposition *e)
{
	arena_clear(&e->arena);
}

void exposition_add(Exposition *e, const Family *family, const char *const *labels, int64_t value)
{
	Series series = { .value = value };
	size_t i = 0;

	if (!known(value))
		return;

	for (; labels && *labels; labels++)
		list_add(&e->arena, &series.labels, arena_copy(&e->arena, *labels));

	while (i < e->families.n && e->families.items[i].family != family)
		i++;
	if (i == e->families.n)
		list_add(&e->arena, &e->families, { family, {} });
	if (!e->arena.error)
		list_add(&e->arena, &e->families.items[i].series, series);
}

static const char *type_of(const Family *family)
{
	return endswith(family->name, "_total") ? "counter" : "gauge";
}

static bool is_in_seconds(const Family *family)
{
	return strstr(family->name, "_seconds");
}

/* Exactly, which a double would not be after 104 days. Returns `out`. */
static char *spell(char out[VALUE_SIZE], const Family *family, uint64_t value)
{
	if (is_in_seconds(family))
		snprintf(out, VALUE_SIZE, "%" PRIu64 ".%09" PRIu64, value / NSEC_PER_SEC,
			 value % NSEC_PER_SEC);
	else
		snprintf(out, VALUE_SIZE, "%" PRIu64, value);

	return out;
}

/* Text has no newline, so only these two need escaping. */
static void put_label_value(const char *text, Buffer *out)
{
	for (; *text; text++) {
		buffer_put(out, "\\", *text == '"' || *text == '\\');
		buffer_put(out, text, 1);
	}
}

static void put_series(const Family *family, const Series *series, Buffer *out)
{
	char value[VALUE_SIZE];

	buffer_printf(out, "pevd_%s", family->name);
	for (size_t i = 0; i + 1 < series->labels.n; i += 2) {
		buffer_printf(out, "%c%s=\"", i == 0 ? '{' : ',', series->labels.items[i]);
		put_label_value(series->labels.items[i + 1], out);
		buffer_printf(out, "\"");
	}
	buffer_printf(out, "%s %s\n", series->labels.n > 0 ? "}" : "",
		      spell(value, family, series->value));
}

void exposition_put_text(const Exposition *e, Buffer *out)
{
	FOR_EACH(item, e->families) {
		const Family *family = item->family;

		buffer_printf(out, "# HELP pevd_%s %s\n# TYPE pevd_%s %s\n", family->name,
			      family->help, family->name, type_of(family));
		FOR_EACH(series, item->series)
			put_series(family, series, out);
	}

	out->error = out->error ?: e->arena.error;
}

static void add_sample(json_object *sample, const Family *family, const Series *series)
{
	json_object *labels = json_set(sample, "labels", json_object_new_object());
	char value[VALUE_SIZE];

	for (size_t i = 0; i + 1 < series->labels.n; i += 2)
		json_set_string(labels, series->labels.items[i], series->labels.items[i + 1]);

	json_set(sample, "value",
		 is_in_seconds(family) ?
			 json_object_new_double_s((double)series->value / NSEC_PER_SEC,
						  spell(value, family, series->value)) :
			 json_object_new_uint64(series->value));
}

void exposition_put_json(const Exposition *e, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *list = json_set_list(result, "metrics");

	FOR_EACH(item, e->families) {
		json_object *family = json_append_object(list), *samples;
		char name[96];

		snprintf(name, sizeof(name), "pevd_%s", item->family->name);
		json_set_string(family, "name", name);
		json_set_string(family, "type", type_of(item->family));
		json_set_string(family, "help", item->family->help);
		samples = json_set_list(family, "samples");
		FOR_EACH(series, item->series)
			add_sample(json_append_object(samples), item->family, series);
	}

	buffer_printf(out, "%s\n",
		      json_object_to_json_string_ext(result, JSON_C_TO_STRING_NOSLASHESCAPE));
	out->error = out->error ?: e->arena.error;
}
