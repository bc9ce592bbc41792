/* SPDX-License-Identifier: GPL-2.0 */

/* Prometheus's text format, version 0.0.4. The textfile collector refuses timestamps. */

#include <inttypes.h>

#include "cli/metrics.h"

static json_object *samples_of(json_object *families, const Family *family)
{
	const char *suffix = strrchr(family->name, '_');
	json_object *item;
	char name[96];

	snprintf(name, sizeof(name), "pevd_%s", family->name);
	for (size_t i = json_length(families); i-- > 0;)
		if (streq(json_string(json_at(families, i), "name"), name))
			return json_get(json_at(families, i), "samples");

	item = json_append(families, json_object_new_object());
	json_set_string(item, "name", name);
	json_set_string(item, "type", suffix && streq(suffix, "_total") ? "counter" : "gauge");
	json_set_string(item, "help", family->help);
	return json_set(item, "samples", json_object_new_array());
}

/* Spelt exactly, which a double would not be after 104 days. */
static json_object *new_seconds(uint64_t ns)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRIu64 ".%09" PRIu64, ns / NSEC_PER_SEC,
		 ns % NSEC_PER_SEC);
	return json_object_new_double_s((double)ns / NSEC_PER_SEC, text);
}

void families_add(json_object *families, const Family *family, const char *const *labels,
		  uint64_t value)
{
	json_object *sample = json_append(samples_of(families, family), json_object_new_object());
	json_object *map = json_set(sample, "labels", json_object_new_object());

	for (; labels && *labels; labels += 2)
		json_set_string(map, labels[0], labels[1]);

	json_set(sample, "value",
		 strstr(family->name, "_seconds") ? new_seconds(value) :
						    json_object_new_uint64(value));
}

void families_add_known(json_object *families, const Family *family, const char *const *labels,
			json_object *value)
{
	if (value)
		families_add(families, family, labels, json_object_get_uint64(value));
}

/* Text has no newline, so only these two need escaping. */
static void put_label_value(const char *text, Buffer *out)
{
	for (; *text; text++)
		buffer_printf(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
}

static void put_sample(const char *name, json_object *sample, Buffer *out)
{
	bool first = true;

	buffer_printf(out, "%s", name);
	json_object_object_foreach(json_get(sample, "labels"), label, value) {
		buffer_printf(out, "%c%s=\"", first ? '{' : ',', label);
		put_label_value(json_object_get_string(value), out);
		buffer_printf(out, "\"");
		first = false;
	}
	buffer_printf(out, "%s %s\n", first ? "" : "}", json_string(sample, "value"));
}

void families_put_text(json_object *families, Buffer *out)
{
	for (size_t i = 0; i < json_length(families); i++) {
		json_object *family = json_at(families, i), *samples = json_get(family, "samples");
		const char *name = json_string(family, "name");

		buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name,
			      json_string(family, "help"), name, json_string(family, "type"));
		for (size_t k = 0; k < json_length(samples); k++)
			put_sample(name, json_at(samples, k), out);
	}
}
