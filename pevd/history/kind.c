/* SPDX-License-Identifier: GPL-2.0 */
#include "history/kind.h"

#include "base/log.h"

static const char *const system_traits[][2] = {
	{ "architecture", "architecture" },
	{ "cpu_model", "CPU model" },
	{ "cpus", "CPU count" },
	{ "product", "product" },
};

/* Those, the mode and the sampling. */
#define N_TRAITS (ELEMENTSOF(system_traits) + 2)

static int compare_strings(const void *a, const void *b)
{
	return strcmp(json_object_get_string(*(json_object *const *)a),
		      json_object_get_string(*(json_object *const *)b));
}

/* Sampling costs time. Counting and the rare events cost too little to matter. */
static void put_sampling(const BootRecord *record, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *list = json_object_new_array();

	json_object_object_foreach(json_get(record->json, "events"), name, event) {
		(void)name;
		if (json_get(event, "samples") && !json_get(event, "unlisted"))
			json_append(list, json_object_new_string(json_string(event, "definition")));
	}
	if (json_get(record->json, "off_cpu"))
		json_append(list, json_object_new_string(OFF_CPU_EVENT));

	json_object_array_sort(list, compare_strings);
	buffer_printf(out, "%s", json_length(list) == 0 ? "none" : "");
	for (size_t i = 0; i < json_length(list); i++)
		buffer_printf(out, "%s%s", i > 0 ? " " : "",
			      json_object_get_string(json_at(list, i)));
}

/* Returns the trait's name. */
static const char *put_trait(const BootRecord *record, size_t trait, Buffer *out)
{
	if (trait < ELEMENTSOF(system_traits)) {
		const char *value =
			json_string(json_get(record->json, "system"), system_traits[trait][0]);

		buffer_printf(out, "%s", value[0] ? value : "unknown");
		return system_traits[trait][1];
	}

	if (trait == ELEMENTSOF(system_traits)) {
		buffer_printf(out, "%s", json_string(record->json, "mode"));
		return "mode";
	}

	put_sampling(record, out);
	return "sampling";
}

char *kind_of_boot(const BootRecord *record)
{
	CLEANUP(buffer_clear) Buffer text = {};

	for (size_t trait = 0; trait < N_TRAITS; trait++) {
		buffer_printf(&text, "%s", trait > 0 ? "; " : "");
		put_trait(record, trait, &text);
	}

	return text.error ? NULL : strdup((const char *)text.data);
}

int kinds_differ(const BootRecord *ours, const BootRecord *other, char **how)
{
	for (size_t trait = 0; trait < N_TRAITS; trait++) {
		CLEANUP(buffer_clear) Buffer a = {};
		CLEANUP(buffer_clear) Buffer b = {};
		const char *name = put_trait(ours, trait, &a);
		char *text;

		put_trait(other, trait, &b);
		if (a.error || b.error)
			return log_error(-ENOMEM, "Out of memory.");
		if (streq((const char *)a.data, (const char *)b.data))
			continue;

		if (asprintf(&text, "%s \"%s\", not \"%s\"", name, b.data, a.data) < 0)
			return log_error(-ENOMEM, "Out of memory.");
		free(*how);
		*how = text;
		return 1;
	}

	return 0;
}
