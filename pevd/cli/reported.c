/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/reported.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "history/kept.h"
#include "history/parse.h"

#define FILE_NAME "reported"
#define MAX_SIZE (16 << 20)

void reported_load(Reported *r, const char *directory)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char room[PATH_MAX], path[2 * PATH_MAX];
	Why why;

	*r = (Reported){ .directory = directory };
	snprintf(path, sizeof(path), "%s/" KEPT_FOLDER "/" FILE_NAME,
		 listing_folder(directory, room));
	if (file_read_at_most(AT_FDCWD, path, MAX_SIZE, &text) < 0 ||
	    parse_untrusted((const char *)text.data, text.size, &r->sizes, &why) < 0)
		r->sizes = json_object_new_object();
}

void reported_clear(Reported *r)
{
	json_object_put(r->sizes);
}

/*
 * For a finding, an effect or a broken budget. Returns whether it is news: it is unknown on one of
 * its machines, or has doubled. News is then added to `to`, unless that is NULL.
 */
static bool is_news(const Reported *r, json_object *result, json_object *item, json_object *to)
{
	json_object *machines = json_get(item, "machines");
	int64_t size = json_signed(item, json_get(item, "value") ? "value" : "candidate_ns");
	bool any = false;

	for (size_t i = 0; i < MAX(json_length(machines), 1U); i++) {
		json_object *machine = json_at(machines, i), *known;
		CLEANUP(buffer_clear) Buffer key = {};

		buffer_printf(&key, "%s/%s/%s/%s/%s/%s/%s", json_string(result, "accepted"),
			      json_string(machine, "machine_id"), json_string(machine, "hostname"),
			      json_string(item, "kind"), json_string(item, "phase"),
			      json_string(item, "culprit"), json_string(item, "name"));
		if (key.error)
			return true;

		/* An effect has no size, and may be a finding of its own in another boot. */
		known = json_get(r->sizes, (const char *)key.data);
		if (known &&
		    (json_object_get_int64(known) == 0 || size / 2 < json_object_get_int64(known)))
			continue;

		any = true;
		if (to)
			json_set_signed(to, (const char *)key.data, size);
	}

	return any;
}

static bool has_news(const Reported *r, json_object *result, json_object *list, json_object *to)
{
	bool any = false;

	for (size_t i = 0; i < json_length(list); i++)
		any |= is_news(r, result, json_at(list, i), to);

	return any;
}

/* The others only explain a budget, and which those are changes from boot to boot. */
static bool stands_alone(json_object *finding)
{
	return json_get(finding, "p_value") ||
	       json_object_get_boolean(json_get(finding, "unfinished"));
}

bool reported_has(const Reported *r, json_object *result, json_object *finding)
{
	json_object *budgets = json_get(result, "budgets");

	if (!r->sizes || has_news(r, result, budgets, NULL))
		return false;

	return stands_alone(finding) ? !is_news(r, result, finding, NULL) :
				       json_length(budgets) > 0;
}

static bool add_news(Reported *r, json_object *result)
{
	json_object *findings = json_get(result, "findings");
	bool any = has_news(r, result, json_get(result, "budgets"), r->sizes);

	for (size_t i = 0; i < json_length(findings); i++) {
		json_object *finding = json_at(findings, i);

		if (stands_alone(finding)) {
			any |= is_news(r, result, finding, r->sizes);
			any |= has_news(r, result, json_get(finding, "effects"), r->sizes);
		}
	}

	return any;
}

void reported_save(Reported *r, json_object *result)
{
	const char *verdict = json_string(result, "verdict"), *text = "{}";
	CLEANUP(closep) int fd = -1;
	int error;

	if (!r->sizes)
		return;

	/* An ordinary boot writes nothing. */
	if (streq(verdict, "regression") && add_news(r, result))
		text = json_object_to_json_string(r->sizes);
	else if (!streq(verdict, "pass") || json_object_object_length(r->sizes) == 0)
		return;

	fd = kept_open(r->directory);
	error = fd < 0 ? fd : file_replace_at(fd, FILE_NAME, text, strlen(text));
	if (error < 0)
		log_warning_errno(error, "Cannot note in %s what the journal has been told",
				  r->directory ?: BOOTS_DIR);
}
