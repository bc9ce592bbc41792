/* SPDX-License-Identifier: GPL-2.0 */

/* The lines that only a fleet's result has. The JSON lists all that these cut short. */

#include "cli/verdict.h"

#define MAX_MACHINES 8
#define MAX_GROUPS 8

static const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}

static const char *name_of(json_object *machine)
{
	json_object *name = json_get(machine, "hostname") ?: json_get(machine, "machine_id");

	return json_object_get_string(name) ?: "[unknown]";
}

static void put_list(json_object *list, size_t most, const char *(*text_of)(json_object *),
		     Buffer *out)
{
	size_t n = json_length(list);

	for (size_t i = 0; i < MIN(n, most); i++)
		buffer_printf(out, "%s%s", i > 0 ? ", " : "", text_of(json_at(list, i)));
	if (n > most)
		buffer_printf(out, " and %zu more", n - most);
}

void verdict_put_machines(json_object *machines, size_t most, Buffer *out)
{
	put_list(machines, most, name_of, out);
}

void verdict_put_whereabouts(json_object *finding, Buffer *out)
{
	json_object *groups = json_get(finding, "groups"), *changes = json_get(finding, "changes");
	size_t n = json_length(json_get(finding, "machines"));

	buffer_printf(out, "  %s %zu machine%s",
		      verdict_is_suspect(finding) ? "Suspected on" : "On", n, plural(n));
	if (groups) {
		buffer_printf(out, " of group%s ", plural(json_length(groups)));
		put_list(groups, MAX_GROUPS, json_object_get_string, out);
	}
	buffer_printf(out, ": ");
	verdict_put_machines(json_get(finding, "machines"), MAX_MACHINES, out);
	buffer_printf(out, ".\n");

	if (n > 1 && json_get(finding, "example"))
		buffer_printf(out, "  The figures are those of %s.\n",
			      name_of(json_get(finding, "example")));
	for (size_t i = 0; i < json_length(changes); i++)
		buffer_printf(out, "  What changed: %s\n",
			      json_string(json_at(changes, i), "text"));
}

static void put_sizes(json_object *item, Buffer *out)
{
	uint64_t machines = json_number(item, "n_machines"), boots = json_number(item, "n_boots");

	buffer_printf(out, "%ju machine%s, %ju boot%s", (uintmax_t)machines, plural(machines),
		      (uintmax_t)boots, plural(boots));
}

void verdict_put_groups(json_object *result, Buffer *out)
{
	json_object *groups = json_get(result, "groups");

	for (size_t i = 0; i < json_length(groups); i++) {
		json_object *group = json_at(groups, i), *others = json_get(group, "unconfirmed");

		buffer_printf(out, "\nGroup %zu: %s. %s\n  ", i + 1, json_string(group, "verdict"),
			      json_string(group, "reason"));
		put_sizes(group, out);
		buffer_printf(out, ": %s\n", json_string(group, "kind"));

		if (json_length(others) > 0) {
			buffer_printf(out,
				      "  Slower, but by no more than chance gives among so many: ");
			verdict_put_machines(others, MAX_MACHINES, out);
			buffer_printf(out, ".\n");
		}
	}
}

void verdict_put_extent(json_object *result, Buffer *out)
{
	size_t n = json_length(json_get(result, "groups"));

	buffer_printf(out, "Compared like with like in %zu group%s: ", n, plural(n));
	put_sizes(result, out);
	buffer_printf(out, ".");
}
