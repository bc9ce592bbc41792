/* SPDX-License-Identifier: GPL-2.0 */
#include "history/catalog.h"

#include "base/log.h"
#include "history/kept.h"
#include "history/kind.h"
#include "history/skim.h"

void catalog_clear(Catalog *c)
{
	for (size_t i = 0; i < c->n; i++)
		free(c->entries[i].path);
	for (size_t i = 0; i < c->n_unreadable; i++)
		free(c->unreadable[i]);

	free(c->entries);
	free(c->unreadable);
	pool_clear(&c->names);
	*c = (Catalog){};
}

/* Takes the path over, also when it fails. */
static int add_unreadable(Catalog *c, char *path)
{
	char **paths = path ? reallocarray(c->unreadable, c->n_unreadable + 1, sizeof(*paths)) :
			      NULL;

	if (!paths) {
		free(path);
		return -ENOMEM;
	}

	paths[c->n_unreadable++] = path;
	c->unreadable = paths;
	c->n_skipped++;
	return 0;
}

static int64_t number_in_name(const char *path, int64_t otherwise)
{
	StoredName name;

	return stored_name_parse(basename(path), &name) ? (int64_t)name.sequence : otherwise;
}

static int64_t number_of(const BootRecord *record)
{
	return json_get(record->json, "number") ? json_signed(record->json, "number") :
						  number_in_name(record->path, NUMBER_UNKNOWN);
}

static int add_entry(Catalog *c, const Listed *file, BootRecord *record)
{
	CLEANUP(freep) char *text = kind_of_boot(record);
	const char *hostname = json_string(record->json, "hostname");
	const char *machine_id = json_string(record->json, "machine_id");
	int kind, machine, name;
	CatalogEntry *entry;

	if (c->n == 0)
		pool_init(&c->names);
	kind = text ? pool_add(&c->names, text) : -ENOMEM;
	machine = pool_add(&c->names, machine_id[0] ? machine_id : hostname);
	name = pool_add(&c->names, hostname);
	if (kind < 0 || machine < 0 || name < 0)
		return -ENOMEM;

	entry = reallocarray(c->entries, c->n + 1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;

	c->entries = entry;
	entry += c->n;
	*entry = (CatalogEntry){
		.folder_length = file->folder_length,
		.position = c->n++,
		.kind = kind,
		.machine = machine,
		.hostname = name,
		.number = number_of(record),
		.named_number = number_in_name(record->path, number_of(record)),
		.realtime = json_signed(record->json, "realtime_ns"),
		.finished = streq(json_string(record->json, "end"), "finished"),
		.is_accepted = file->is_kept && startswith(basename(file->path), ACCEPTED_PREFIX),
		.is_kept = file->is_kept,
	};
	snprintf(entry->boot_id, BOOT_ID_SIZE, "%s", json_string(record->json, "boot_id"));
	entry->path = TAKE_PTR(record->path);
	return 0;
}

static int add_file(Catalog *c, const Listed *file)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	int r = boot_record_skim(file->path, BOOT_RECORD_HEAD, &record);

	if (r == 0)
		r = add_entry(c, file, record);
	else if (r != -ENOMEM)
		r = add_unreadable(c, strdup(file->path));

	return r < 0 ? log_error(r, "Out of memory.") : 0;
}

int catalog_add_file(Catalog *c, const char *path)
{
	return add_file(c, &(Listed){ (char *)path, basename(path) - path, false });
}

int catalog_add_folder(Catalog *c, const char *directory)
{
	CLEANUP(listing_clear) Listing listing = {};
	int r = listing_read(directory, &listing);

	c->n_skipped += listing.n_skipped;
	for (size_t i = 0; i < listing.n && r == 0; i++)
		r = add_file(c, &listing.files[i]);

	return r;
}

/* The copies of a boot come together, and the best first. */
static int compare_copies(const void *left, const void *right)
{
	const CatalogEntry *a = left, *b = right;
	int order = strcmp(a->boot_id, b->boot_id) ?: COMPARE(a->is_kept, b->is_kept);

	order = order ?: COMPARE(b->finished, a->finished);
	order = order ?: COMPARE(a->is_accepted, b->is_accepted);
	order = order ?: COMPARE((uint64_t)a->number, (uint64_t)b->number);
	order = order ?: COMPARE((uint64_t)a->named_number, (uint64_t)b->named_number);
	return order ?: COMPARE(a->position, b->position);
}

/* A damaged copy must not hide a good one, so these few are read whole. */
static int merge_copies(Catalog *c, CatalogEntry *copies, size_t n, CatalogEntry *out)
{
	int r = 0;

	for (CatalogEntry *copy = copies; copy < copies + n; copy++) {
		CLEANUP(freep) char *path = TAKE_PTR(copy->path);

		if (n > 1 && !boot_record_can_be_read(path)) {
			r = add_unreadable(c, TAKE_PTR(path)) ?: r;
			continue;
		}

		if (!out->path) {
			*out = *copy;
			out->path = TAKE_PTR(path);
		}
		out->is_accepted |= copy->is_accepted;
		if (out->number == NUMBER_UNKNOWN)
			out->number = out->named_number = copy->number;
	}

	return r;
}

int catalog_settle(Catalog *c)
{
	size_t n = 0;
	int r = 0;

	if (c->n == 0)
		return 0;

	qsort(c->entries, c->n, sizeof(*c->entries), compare_copies);
	for (size_t i = 0, end = 0; i < c->n; i = end) {
		CatalogEntry merged = {};

		while (end < c->n && streq(c->entries[end].boot_id, c->entries[i].boot_id))
			end++;

		r = merge_copies(c, c->entries + i, end - i, &merged) ?: r;
		if (merged.path)
			c->entries[n++] = merged;
	}

	c->n = n;
	return r < 0 || catalog_order(c->entries, n) < 0 ? log_error(-ENOMEM, "Out of memory.") : 0;
}

void catalog_warn(const Catalog *c)
{
	for (size_t i = 0; i < c->n_unreadable; i++)
		boot_record_warn_of(c->unreadable[i]);
}

int catalog_open(Catalog *c, const char *directory)
{
	int r;

	if (c->is_open)
		return 0;

	c->is_open = true;
	r = catalog_add_folder(c, directory) ?: catalog_settle(c);
	if (r == 0)
		catalog_warn(c);
	return r;
}

int catalog_read(Catalog *c, CatalogEntry *entry, BootRecordPart part, BootRecord **out)
{
	int r = entry->is_damaged ? -EBADMSG : boot_record_read_or_skip(entry->path, part, out);

	if (r < 0 && !entry->is_damaged) {
		entry->is_damaged = true;
		c->n_skipped++;
	}

	return r;
}

static bool is_later(const char *path, const CatalogEntry *entry)
{
	return entry->number != NUMBER_UNKNOWN &&
	       basename(path) - path == basename(entry->path) - entry->path &&
	       strncmp(path, entry->path, entry->folder_length) == 0 &&
	       number_in_name(path, NUMBER_UNKNOWN) > entry->named_number;
}

bool catalog_has_lost_later(const Catalog *c, size_t position)
{
	for (size_t i = position + 1; i < c->n; i++)
		if (c->entries[i].is_damaged)
			return true;
	for (size_t i = 0; i < c->n_unreadable && position < c->n; i++)
		if (is_later(c->unreadable[i], &c->entries[position]))
			return true;

	return false;
}

CatalogEntry *catalog_find(const Catalog *c, const char *boot_id)
{
	for (size_t i = 0; i < c->n; i++)
		if (streq(c->entries[i].boot_id, boot_id))
			return &c->entries[i];

	return NULL;
}
