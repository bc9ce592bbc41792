/* SPDX-License-Identifier: GPL-2.0 */
/* The file has a line for each culprit on each machine: its size, a space, and what it is. */
#include "analysis/reported.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>

#include "base/file.h"
#include "base/log.h"
#include "store/kept.h"

#define MAX_SIZE (16 << 20)

/* A finding, an effect or a broken budget. */
typedef struct Item {
	const char *kind, *phase, *name;
	Machines machines;
	int64_t size; /* 0 for an effect, which may be a finding of its own in another boot */
	const char *unit; /* of a cause, or NULL */
} Item;

/* Its size is UNKNOWN if it is new. NULL if out of memory. */
static int64_t *size_of(Reported *r, const char *key)
{
	int id = pool_add(&r->keys, key);

	if (id >= 0 && (size_t)id == r->sizes.size / sizeof(int64_t))
		buffer_put(&r->sizes, &(int64_t){ UNKNOWN }, sizeof(int64_t));

	return id < 0 || r->sizes.error ? NULL : (int64_t *)r->sizes.data + id;
}

void reported_load(Reported *r, const char *directory, bool of_soft_reboots)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char room[PATH_MAX], path[2 * PATH_MAX];

	*r = (Reported){ .is_loaded = true,
			 .directory = directory,
			 .file = of_soft_reboots ? "reported-soft-reboots" : "reported" };
	pool_init(&r->keys);
	snprintf(path, sizeof(path), "%s/" KEPT_FOLDER "/%s", listing_folder(directory, room),
		 r->file);
	if (file_read_at_most(AT_FDCWD, path, MAX_SIZE, &text) < 0)
		return;

	for (char *rest = (char *)text.data; rest;) {
		char *line = strsep(&rest, "\n"), *key;
		int64_t size = strtoll(line, &key, 10);
		int64_t *slot = *key == ' ' ? size_of(r, key + 1) : NULL;

		if (slot)
			*slot = size;
	}
}

void reported_clear(Reported *r)
{
	pool_clear(&r->keys);
	buffer_clear(&r->sizes);
}

/* It is news if it is unknown on one of its machines, or has doubled. */
static bool is_news(Reported *r, const Verdict *v, Item item, bool notes)
{
	bool any = false;

	for (size_t i = 0; i < MAX(item.machines.n, 1U); i++) {
		Machine machine = item.machines.n > 0 ? *item.machines.items[i] : (Machine){};
		CLEANUP(buffer_clear) Buffer key = {};
		int64_t *size;

		buffer_printf(&key, "%s\t%s\t%s\t%s\t%s\t%s", v->accepted ?: "",
			      machine.machine_id ?: "", machine.hostname ?: "", item.kind,
			      item.phase, item.name);
		if (item.unit)
			buffer_printf(&key, "\t%s", item.unit);
		size = key.error ? NULL : size_of(r, (const char *)key.data);
		if (size && known(*size) && (*size == 0 || item.size / 2 < *size))
			continue;

		any = true;
		if (size && notes)
			*size = item.size;
	}

	return any;
}

static Item item_of(const Culprit *c, const Finding *finding)
{
	bool is_effect = c != &finding->culprit;

	return (Item){ owner_kind_name(c->kind),
		       phase_name(c->phase),
		       c->name,
		       finding->where.machines,
		       is_effect ? 0 : or_zero(finding->candidate),
		       c->unit };
}

static bool has_new_budget(Reported *r, const Verdict *v, bool notes)
{
	bool any = false;

	FOR_EACH(b, v->budgets)
		any |= is_news(r, v,
			       (Item){ budget_kind_name(b->kind), "budget", b->name,
				       b->where.machines, (int64_t)b->value, NULL },
			       notes);
	return any;
}

/* The others only explain a budget, and which those are changes from boot to boot. */
static bool stands_alone(const Finding *finding)
{
	return finding && (!isnan(finding->p_value) || finding->unfinished);
}

bool reported_has(Reported *r, const Verdict *v, const Finding *finding)
{
	if (!r->is_loaded || has_new_budget(r, v, false))
		return false;

	return stands_alone(finding) ? !is_news(r, v, item_of(&finding->culprit, finding), false) :
				       v->budgets.n > 0;
}

static bool note_news(Reported *r, const Verdict *v)
{
	bool any = has_new_budget(r, v, true);

	FOR_EACH(finding, v->findings) {
		Culprit host = culprit_host(&finding->culprit);

		if (!stands_alone(finding))
			continue;

		any |= is_news(r, v, item_of(&finding->culprit, finding), true);
		/* In a later boot the same rise may stand out in the unit as well. */
		if (host.kind != finding->culprit.kind)
			any |= is_news(r, v, item_of(&host, finding), true);
		FOR_EACH(effect, finding->effects)
			any |= is_news(r, v, item_of(effect, finding), true);
	}

	return any;
}

void reported_save(Reported *r, const Verdict *v)
{
	bool has_news = r->is_loaded && v->outcome == OUTCOME_REGRESSION && note_news(r, v);
	const int64_t *sizes = (const int64_t *)r->sizes.data;
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(closep) int fd = -1;
	int error;

	/* An ordinary boot writes nothing. */
	if (!has_news && (v->outcome != OUTCOME_PASS || r->sizes.size == 0))
		return;

	for (size_t i = 0; has_news && i < r->sizes.size / sizeof(*sizes); i++)
		if (known(sizes[i]))
			buffer_printf(&text, "%" PRId64 " %s\n", sizes[i], pool_get(&r->keys, i));

	fd = kept_open(r->directory);
	error = fd < 0 ? fd : text.error ?: file_replace_at(fd, r->file, text.data, text.size);
	if (error < 0)
		log_warning_errno(error, "Cannot note in %s what the journal has been told",
				  r->directory ?: BOOTS_DIR);
}
