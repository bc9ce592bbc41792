/* SPDX-License-Identifier: GPL-2.0 */
#include "store/catalog.h"

#include "base/log.h"
#include "base/progress.h"
#include "store/catalog-order.h"
#include "store/kind.h"

/* Of the copies, which take about 12 KB each. Past it, files are read again instead. */
#define MAX_COPIES_SIZE (16 << 20)

void catalog_clear(Catalog *c)
{
	arena_clear(&c->arena);
	*c = (Catalog){};
}

static int64_t number_in_name(const char *path, int64_t otherwise)
{
	StoredName name;

	return stored_name_parse(basename(path), &name) ? (int64_t)name.sequence : otherwise;
}

/* JSON takes a hundred times as long to read as the copy, and a pipe cannot be read again at all. */
static const Record *copy_of(Catalog *c, const Boot *boot)
{
	CLEANUP(record_clear) Record packed = { .is_tight = true };
	Record *copy;
	Why why;

	if (boot->stamp && c->arena.size > MAX_COPIES_SIZE)
		return NULL;

	copy = arena_reserve(&c->arena, NULL, 1, sizeof(*copy));
	if (!copy || record_pack(&packed, boot, boot->parts, &why) < 0)
		return NULL;

	*copy = (Record){};
	for (BootPart part = 0; part < N_PARTS; part++) {
		const Buffer *from = &packed.parts[part];

		if (from->size > 0)
			copy->parts[part] = (Buffer){
				.data = (uint8_t *)arena_copy_bytes(&c->arena, (char *)from->data,
								    from->size),
				.size = from->size,
			};
	}

	return copy;
}

static int add_entry(Catalog *c, const Listed *file, const Boot *boot)
{
	Arena *a = &c->arena;
	int64_t number = known(boot->number) ? boot->number :
					       number_in_name(file->path, NUMBER_UNKNOWN);
	CatalogEntry entry = {
		.path = arena_copy(a, file->path),
		.folder_length = file->folder_length,
		.position = c->entries.n,
		.boot_id = arena_copy(a, boot->id),
		.kind = boot_was_recorded(boot) ? kind_of_boot(a, boot) : "",
		.machine_id = arena_copy(a, boot->machine_id),
		.hostname = arena_copy(a, boot->hostname),
		.number = number,
		.named_number = number_in_name(file->path, number),
		.realtime = or_zero(boot_date(boot)),
		.is_soft_reboot = boot->soft_reboot.is_known,
		.finished = boot->end == END_FINISHED,
		.is_stub = !boot_was_recorded(boot),
		.has_times = !boot_is_stub(boot),
		.has_shutdown = boot->shutdown.is_known,
		.stopped = boot->stopped,
		.is_accepted = file->is_kept && startswith(basename(file->path), ACCEPTED_PREFIX),
		.is_kept = file->is_kept,
		.was_read_whole = boot->parts != WITH_SUMMARY,
		.copy = boot->parts != WITH_SUMMARY ? copy_of(c, boot) : NULL,
		.stamp = boot->stamp,
	};

	entry.machine = entry.machine_id ?: entry.hostname ?: "";
	list_add(a, &c->entries, entry);
	return a->error ? log_oom() : 0;
}

int catalog_add_file(Catalog *c, const char *path)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r = boot_read(path, WITH_SUMMARY, &boot);

	return boot ? add_entry(c, &(Listed){ (char *)path, basename(path) - path, false }, boot) :
		      r;
}

static int skip_file(Catalog *c, const char *path, int error, const Why *why)
{
	if (error == -ENOMEM)
		return log_oom();

	boot_log_skipped(path, error, why);
	list_add(&c->arena, &c->unreadable, arena_copy(&c->arena, path));
	return c->arena.error ? log_oom() : 0;
}

int catalog_add_folder(Catalog *c, const char *directory)
{
	CLEANUP(listing_clear) Listing listing = {};
	CLEANUP(progress_end) Progress progress = {};
	int r = listing_read(directory, &listing);

	progress_begin(&progress, "Reading the records", listing.n);
	c->n_unlisted += listing.n_skipped;
	for (size_t i = 0; i < listing.n && r == 0; i++) {
		const Listed *file = &listing.files[i];
		CLEANUP(boot_freep) Boot *boot = NULL;
		Why why;

		r = boot_load(file->path, WITH_SUMMARY, &boot, &why);
		r = boot ? add_entry(c, file, boot) : skip_file(c, file->path, r, &why);
		progress_step(&progress);
	}

	return r;
}

/* The copies of a boot come together, and the best first. */
static int compare_copies(const void *left, const void *right)
{
	const CatalogEntry *a = left, *b = right;
	int order = strcmp(a->boot_id, b->boot_id) ?: COMPARE(a->is_kept, b->is_kept);

	order = order ?: COMPARE(b->finished, a->finished);
	order = order ?: COMPARE(a->is_stub, b->is_stub);
	order = order ?: COMPARE(b->stopped == STOP_PANIC, a->stopped == STOP_PANIC);
	order = order ?: COMPARE(a->stopped == STOP_UNKNOWN, b->stopped == STOP_UNKNOWN);
	order = order ?: COMPARE(a->is_accepted, b->is_accepted);
	order = order ?: COMPARE((uint64_t)a->number, (uint64_t)b->number);
	order = order ?: COMPARE((uint64_t)a->named_number, (uint64_t)b->named_number);
	order = order ?: COMPARE(a->was_read_whole, b->was_read_whole);
	return order ?: COMPARE(a->position, b->position);
}

/* A damaged copy must not hide a good one, so where there is a choice they are read whole. */
static int merge_copies(Catalog *c, const CatalogEntry *copies, size_t n, CatalogEntry *out)
{
	for (const CatalogEntry *copy = copies; copy < copies + n; copy++) {
		CLEANUP(boot_freep) Boot *boot = NULL;
		Why why;
		int r = n > 1 && !copies[1].is_kept && !copy->was_read_whole ?
				boot_load(copy->path, WITH_ALL, &boot, &why) :
				0;

		if (r < 0) {
			r = skip_file(c, copy->path, r, &why);
			if (r < 0)
				return r;
			continue;
		}

		if (!out->path)
			*out = *copy;
		out->is_accepted |= copy->is_accepted;
		if (out->number == NUMBER_UNKNOWN)
			out->number = out->named_number = copy->number;
	}

	return 0;
}

int catalog_settle(Catalog *c, size_t first)
{
	size_t n_all = c->entries.n - first, n = 0;
	CatalogEntry *entries;
	int r = 0;

	if (n_all == 0)
		return 0;

	entries = c->entries.items + first;
	qsort(entries, n_all, sizeof(*entries), compare_copies);
	for (size_t i = 0, end = 0; i < n_all && r == 0; i = end) {
		CatalogEntry merged = {};

		while (end < n_all && streq(entries[end].boot_id, entries[i].boot_id))
			end++;

		r = merge_copies(c, entries + i, end - i, &merged);
		if (merged.path)
			entries[n++] = merged;
	}

	c->entries.n = first + n;
	return r ?: catalog_order(entries, n) < 0 ? log_oom() : 0;
}

int catalog_open(Catalog *c, const char *directory)
{
	if (c->is_open)
		return 0;

	c->is_open = true;
	return catalog_add_folder(c, directory) ?: catalog_settle(c, 0);
}

static int load(const CatalogEntry *entry, BootParts parts, Boot **out, Why *why)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r;

	if (!entry->copy || (entry->stamp && parts & ~WITH_OWNERS))
		return MIN(boot_load(entry->path, parts, out, why), 0);

	boot = boot_new();
	if (!boot)
		return why_set_errno(why, -ENOMEM);

	boot->path = arena_copy(&boot->arenas[PART_SUMMARY], entry->path);
	boot->stamp = entry->stamp;
	r = record_unpack(entry->copy, boot, entry->stamp ? parts : WITH_ALL, why);
	if (r == 0)
		*out = TAKE_PTR(boot);
	return r;
}

int catalog_read(const CatalogEntry *entry, BootParts parts, Boot **out)
{
	Why why;
	int r = load(entry, parts, out, &why);

	return r < 0 ? boot_log_unreadable(entry->path, r, &why) : 0;
}

int catalog_read_or_skip(CatalogEntry *entry, BootParts parts, Boot **out)
{
	Why why;
	int r;

	if (entry->is_damaged)
		return -EBADMSG;

	r = load(entry, parts, out, &why);
	entry->is_damaged = r < 0;
	return r < 0 ? boot_log_skipped(entry->path, r, &why) : 0;
}

size_t catalog_count_skipped(const Catalog *c)
{
	size_t n = c->unreadable.n + c->n_unlisted;

	FOR_EACH(entry, c->entries)
		n += entry->is_damaged;
	return n;
}

bool catalog_has_lost_later(const Catalog *c, const CatalogEntry *entry)
{
	FOR_EACH(path, c->unreadable)
		if (entry->number != NUMBER_UNKNOWN &&
		    basename(*path) - *path == basename(entry->path) - entry->path &&
		    strncmp(*path, entry->path, entry->folder_length) == 0 &&
		    number_in_name(*path, NUMBER_UNKNOWN) > entry->named_number)
			return true;

	return false;
}

CatalogEntry *catalog_find(const Catalog *c, const char *boot_id)
{
	FOR_EACH(entry, c->entries)
		if (streq(entry->boot_id, boot_id))
			return entry;

	return NULL;
}

Entries entries_since_accepted(Entries entries)
{
	for (size_t i = entries.n; i-- > 0;)
		if (entries.items[i]->is_accepted)
			return (Entries){ entries.items + i, entries.n - i };

	return entries;
}
