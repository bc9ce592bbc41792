/* SPDX-License-Identifier: GPL-2.0 */
#include "check/comparison.h"

#include <sys/stat.h>

#include "base/log.h"
#include "check/statistics.h"

#define MAX_SIDE (MAX_BOOTS / 2)

static const char *const system_traits[][2] = {
	{ "architecture", "architecture" },
	{ "cpu_model", "CPU model" },
	{ "cpus", "CPU count" },
	{ "product", "product" },
};

/* Those, the mode and the sampling. */
#define N_TRAITS (ELEMENTSOF(system_traits) + 2)

void comparison_clear(Comparison *c)
{
	boots_clear(&c->candidates);
	boots_clear(&c->baseline);
	free(c->unlike);
	free(c->mixed);
	*c = (Comparison){};
}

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

char *comparison_kind_of(const BootRecord *record)
{
	CLEANUP(buffer_clear) Buffer text = {};

	for (size_t trait = 0; trait < N_TRAITS; trait++) {
		buffer_printf(&text, "%s", trait > 0 ? "; " : "");
		put_trait(record, trait, &text);
	}

	return text.error ? NULL : strdup((const char *)text.data);
}

/* Returns 1, and replaces `how`, if they are unlike. */
static int differ(const BootRecord *ours, const BootRecord *other, char **how)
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

static bool contains(const Boots *boots, const BootRecord *record)
{
	for (size_t i = 0; i < boots->n; i++)
		if (streq(json_string(boots->records[i]->json, "boot_id"),
			  json_string(record->json, "boot_id")))
			return true;

	return false;
}

static bool is_folder(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* A boot that is named twice would count as two that agree. */
static int add_candidates(Comparison *c, const char *name, const char *directory)
{
	CLEANUP(boots_clear) Boots found = {};
	BootRecord *record;
	int r;

	if (is_folder(name))
		r = boots_add_path(&found, name, BOOT_RECORD_HEAD);
	else
		r = boots_resolve(directory, name, BOOT_RECORD_HEAD, &record) ?:
			    boots_add(&found, record);
	if (r < 0)
		return r;
	if (found.n == 0)
		return log_error(-ENOENT, "%s holds no record that can be read.", name);
	if (c->candidates.n + found.n > MAX_SIDE)
		return log_error(-E2BIG, "At most %d boots can be judged together.", MAX_SIDE);

	c->n_unreadable += found.n_skipped;
	for (size_t i = 0; i < found.n && r >= 0; i++) {
		if (contains(&c->candidates, found.records[i]))
			continue;

		if (c->candidates.n > 0)
			r = differ(c->candidates.records[0], found.records[i], &c->mixed);
		if (r >= 0)
			r = boots_add(&c->candidates, TAKE_PTR(found.records[i]));
	}

	return MIN(r, 0);
}

static void reverse(Boots *boots)
{
	for (size_t i = 0; i < boots->n / 2; i++) {
		BootRecord *record = boots->records[i];

		boots->records[i] = boots->records[boots->n - 1 - i];
		boots->records[boots->n - 1 - i] = record;
	}
}

/* The last `limit` like boots among the first `end`. */
static int take_baseline(Comparison *c, Boots *history, size_t end, size_t limit)
{
	int r = 0;

	while (end-- > 0 && c->baseline.n < limit && r >= 0) {
		BootRecord *record = history->records[end];

		if (contains(&c->candidates, record) || contains(&c->baseline, record))
			continue;

		r = differ(c->candidates.records[0], record, &c->unlike);
		if (r != 0)
			c->n_unlike++;
		else if (!streq(json_string(record->json, "end"), "finished"))
			c->n_unfinished++;
		else if (boot_record_need(record, BOOT_RECORD_OWNERS) < 0)
			c->n_unreadable++;
		else
			r = boots_add(&c->baseline, TAKE_PTR(history->records[end]));
	}

	reverse(&c->baseline);
	return MIN(r, 0);
}

int comparison_select(Comparison *c, char *const *boots, const char *directory,
		      const char *baseline, const Settings *settings)
{
	CLEANUP(boots_clear) Boots history = {};
	size_t end = 0;
	int r = 0;

	/* A folder alone is a history, as with -D. */
	if (!baseline && !directory && boots[0] && !boots[1] && is_folder(boots[0]))
		directory = *boots++;

	c->is_latest = !boots[0] && !baseline;
	if (!boots[0])
		r = add_candidates(c, "0", directory);
	for (; *boots && r == 0; boots++)
		r = add_candidates(c, *boots, directory);

	if (r == 0)
		r = boots_add_path(&history, baseline ?: directory ?: BOOTS_DIR, BOOT_RECORD_HEAD);
	if (r < 0)
		return r;

	c->n_unreadable += history.n_skipped;
	while (end < history.n && (baseline || !contains(&c->candidates, history.records[end])))
		end++;

	return take_baseline(c, &history, end,
			     baseline ? MAX_SIDE : MIN(settings->baseline_boots, MAX_SIDE));
}

int comparison_widen(Comparison *c, size_t n)
{
	int r = 0;

	reverse(&c->candidates);
	while (n-- > 0 && r == 0)
		r = boots_add(&c->candidates, c->baseline.records[--c->baseline.n]);
	reverse(&c->candidates);

	return r;
}
