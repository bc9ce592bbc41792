/* SPDX-License-Identifier: GPL-2.0 */
#include "history/changes.h"

#include <inttypes.h>

static const struct Fact {
	const char *key, *label;
	bool in_system;
} facts[] = {
	{ "kernel", "kernel", true },
	{ "kernel_build", "kernel build", true },
	{ "cmdline", "command line", true },
	{ "os", "OS", true },
	{ "architecture", "architecture", true },
	{ "cpu_model", "CPU model", true },
	{ "cpus", "CPUs", true },
	{ "memory_bytes", "memory", true },
	{ "product", "product", true },
	{ "hostname", "hostname", false },
	{ "machine_id", "machine ID", false },
	{ "mode", "mode", false },
	{ "pevd_version", "pevd", false },
};

/* As the kernel splits them: at spaces outside quotes. */
static json_object *words_of(const char *cmdline)
{
	json_object *words = json_object_new_array();

	for (const char *p = cmdline; *(p += strspn(p, " "));) {
		const char *word = p;

		for (bool quoted = false; *p && (quoted || *p != ' '); p++)
			quoted ^= *p == '"';
		json_append(words, json_object_new_string_len(word, p - word));
	}

	return words;
}

static json_object *definitions_of(const BootRecord *record)
{
	json_object *words = json_object_new_array();

	json_object_object_foreach(json_get(record->json, "events"), name, event)
		json_append(words, json_object_new_string(json_get(event, "definition") ?
								  json_string(event, "definition") :
								  name));
	if (json_get(record->json, "off_cpu"))
		json_append(words, json_object_new_string("off_cpu"));

	return words;
}

/* A word that is there twice has to be taken away twice. */
static json_object *subtract(json_object *words, json_object *others)
{
	CLEANUP(json_object_putp) json_object *counts = json_object_new_object();
	json_object *left = json_object_new_array();

	for (size_t i = 0; i < json_length(others); i++) {
		const char *word = json_object_get_string(json_at(others, i));

		json_set_number(counts, word, json_number(counts, word) + 1);
	}

	for (size_t i = 0; i < json_length(words); i++) {
		const char *word = json_object_get_string(json_at(words, i));

		if (json_number(counts, word) > 0)
			json_set_number(counts, word, json_number(counts, word) - 1);
		else
			json_append(left, json_object_get(json_at(words, i)));
	}

	return left;
}

/* Takes both lists over. Returns whether they differ in more than their order. */
static bool compare_words(json_object *change, json_object *before, json_object *after,
			  Buffer *text)
{
	static const char *const keys[] = { "added", "removed" };
	bool differ = false;

	json_set(change, "added", subtract(after, before));
	json_set(change, "removed", subtract(before, after));
	json_object_put(before);
	json_object_put(after);

	for (size_t k = 0; k < ELEMENTSOF(keys); k++) {
		json_object *words = json_get(change, keys[k]);

		if (json_length(words) == 0)
			continue;

		buffer_printf(text, "%s%s", differ ? "; " : "", keys[k]);
		for (size_t i = 0; i < json_length(words); i++)
			buffer_printf(text, " %s", json_object_get_string(json_at(words, i)));
		differ = true;
	}

	return differ;
}

static bool is_same(const struct Fact *fact, json_object *before, json_object *after)
{
	int64_t a, b;

	if (!before || !after || !streq(fact->key, "memory_bytes"))
		return json_object_equal(before, after);

	/* What the kernel keeps for itself varies a little from boot to boot. */
	a = json_object_get_int64(before);
	b = json_object_get_int64(after);
	return llabs(a - b) <= a / 100;
}

static void put_value(Buffer *text, const struct Fact *fact, json_object *value)
{
	if (value && streq(fact->key, "memory_bytes"))
		buffer_printf(text, "%" PRIu64 " MiB", json_object_get_uint64(value) >> 20);
	else
		buffer_printf(text, "%s", json_object_get_string(value) ?: "unknown");
}

static void add_change(json_object *changes, json_object *change, const Buffer *text)
{
	json_set_string(change, "text", text->error ? "" : (const char *)text->data);
	json_append(changes, json_object_get(change));
}

static void compare_fact(json_object *changes, const struct Fact *fact, json_object *before,
			 json_object *after)
{
	CLEANUP(json_object_putp) json_object *change = json_object_new_object();
	CLEANUP(buffer_clear) Buffer text = {};

	json_set_string(change, "what", fact->key);
	json_set(change, "before", json_object_get(before));
	json_set(change, "after", json_object_get(after));
	buffer_printf(&text, "%s: ", fact->label);

	if (!before || !after || !streq(fact->key, "cmdline")) {
		put_value(&text, fact, before);
		buffer_printf(&text, " -> ");
		put_value(&text, fact, after);
	} else if (!compare_words(change, words_of(json_object_get_string(before)),
				  words_of(json_object_get_string(after)), &text)) {
		buffer_printf(&text, "the same words, arranged differently");
	}

	add_change(changes, change, &text);
}

static void compare_events(json_object *changes, const BootRecord *before, const BootRecord *after)
{
	CLEANUP(json_object_putp) json_object *change = json_object_new_object();
	CLEANUP(buffer_clear) Buffer text = {};

	json_set_string(change, "what", "events");
	buffer_printf(&text, "events: ");
	if (compare_words(change, definitions_of(before), definitions_of(after), &text))
		add_change(changes, change, &text);
}

static json_object *value_of(const BootRecord *record, const struct Fact *fact)
{
	return json_get(fact->in_system ? json_get(record->json, "system") : record->json,
			fact->key);
}

json_object *changes_between(const BootRecord *before, const BootRecord *after)
{
	json_object *changes = json_object_new_array();

	for (const struct Fact *fact = facts; fact < facts + ELEMENTSOF(facts); fact++)
		if (!is_same(fact, value_of(before, fact), value_of(after, fact)))
			compare_fact(changes, fact, value_of(before, fact), value_of(after, fact));

	compare_events(changes, before, after);
	return changes;
}
