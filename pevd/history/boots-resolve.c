/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the record that a BOOT names. Offsets count the records that can be read, as `pevctl boots`
 * shows them. Only the files between the starting point and the answer are opened.
 */
#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "history/listing.h"
#include "symbols/sysroot.h"

#define ID_LENGTH (BOOT_ID_SIZE - 1)

typedef struct Search {
	Listing listing;
	struct Seen {
		bool tried;
		char boot_id[BOOT_ID_SIZE]; /* empty if the file cannot be read */
	} * seen;
} Search;

static void search_clear(Search *s)
{
	listing_clear(&s->listing);
	free(s->seen);
}

static int search_init(Search *s, const char *directory)
{
	int r = listing_read(directory, &s->listing);

	if (r < 0)
		return r;

	s->seen = calloc(s->listing.n + 1, sizeof(*s->seen));
	return s->seen ? 0 : log_error(-ENOMEM, "Out of memory.");
}

/* Each file is read, and warned of, once. */
static const char *id_at(Search *s, size_t i)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	struct Seen *seen = &s->seen[i];

	if (!seen->tried &&
	    boot_record_read_or_skip(s->listing.paths[i], BOOT_RECORD_HEAD, &record) == 0)
		snprintf(seen->boot_id, BOOT_ID_SIZE, "%s", json_string(record->json, "boot_id"));

	seen->tried = true;
	return seen->boot_id;
}

static bool is_named_for_another(const char *path, const char *boot_id)
{
	StoredName name;

	return stored_name_parse(basename(path), &name) && !streq(name.boot_id, boot_id);
}

/* The position of the boot's last record, or -1. */
static ssize_t find_id(Search *s, const char *boot_id, bool trust_names)
{
	for (size_t i = s->listing.n; i-- > 0;)
		if (!(trust_names && is_named_for_another(s->listing.paths[i], boot_id)) &&
		    streq(id_at(s, i), boot_id))
			return i;

	return -1;
}

/* The position that is `offset` records from `from`, which may be just past either end, or -1. */
static ssize_t step(Search *s, ssize_t from, long offset)
{
	int direction = offset < 0 ? -1 : 1;

	while (offset != 0) {
		from += direction;
		if (from < 0 || (size_t)from >= s->listing.n)
			return -1;
		if (id_at(s, from)[0])
			offset -= direction;
	}

	return from;
}

/* Plain or as a UUID, in either case. Returns what follows it, or NULL. */
static const char *parse_id(const char *text, char out[BOOT_ID_SIZE])
{
	bool is_uuid = strcspn(text, "-") == 8;

	for (size_t i = 0; i < ID_LENGTH; i++) {
		if (is_uuid && (i == 8 || i == 12 || i == 16 || i == 20) && *text++ != '-')
			return NULL;
		if (!isxdigit((unsigned char)*text))
			return NULL;
		out[i] = tolower((unsigned char)*text++);
	}

	out[ID_LENGTH] = '\0';
	return text;
}

static bool is_sign(char c)
{
	return c == '-' || c == '+';
}

/* One that overflows is as far as can be, and so is not found. */
static bool parse_offset(const char *text, long *out)
{
	char *end;

	*out = strtol(text, &end, 10);
	return isdigit((unsigned char)text[is_sign(text[0])]) && !*end;
}

/* False for a path. `boot_id` is empty if there is only an offset. */
static bool parse_boot(const char *text, char boot_id[BOOT_ID_SIZE], long *offset)
{
	const char *rest = parse_id(text, boot_id);

	*offset = 0;
	if (rest)
		return !*rest || (is_sign(*rest) && parse_offset(rest, offset));

	boot_id[0] = '\0';
	return parse_offset(text, offset);
}

int boots_running_id(char out[BOOT_ID_SIZE])
{
	CLEANUP(buffer_clear) Buffer text = {};
	char path[PATH_MAX];
	int r = file_read(AT_FDCWD, sysroot_path(path, "/proc/sys/kernel/random/boot_id"), &text);

	if (r < 0)
		return r;

	return parse_id((const char *)text.data, out) ? 0 : -EBADMSG;
}

static int locate_by_id(Search *s, const char *folder, const char *boot_id, long offset,
			ssize_t *out)
{
	ssize_t at = find_id(s, boot_id, true);

	if (at < 0)
		at = find_id(s, boot_id, false);
	if (at < 0)
		return log_error(-ENOENT, "%s has no record of boot %s; pevctl boots lists them.",
				 folder, boot_id);

	*out = step(s, at, offset);
	return 0;
}

static int locate_from_running(Search *s, long offset, ssize_t *out)
{
	char boot_id[BOOT_ID_SIZE];
	ssize_t at;
	int r = boots_running_id(boot_id);

	if (r < 0)
		return log_error_errno(r, "Cannot tell the running boot's ID from /proc");

	at = find_id(s, boot_id, true);
	if (at < 0 && offset == 0)
		return log_error(
			-ENOENT,
			"The running boot has no record yet. Run pevctl record, or name an earlier boot, such as -1.");

	*out = step(s, at < 0 ? (ssize_t)s->listing.n : at, offset);
	return 0;
}

static int read_path(const char *path, BootRecordPart part, BootRecord **out)
{
	if (!strchr(path, '/') && access(path, F_OK) < 0)
		return log_error(
			-ENOENT,
			"\"%s\" is no offset, boot ID or file; pevctl boots lists the boots.",
			path);

	return boot_record_read(path, part, out);
}

int boots_resolve(const char *directory, const char *boot, BootRecordPart part, BootRecord **out)
{
	CLEANUP(search_clear) Search s = {};
	const char *folder = directory ?: BOOTS_DIR;
	char boot_id[BOOT_ID_SIZE];
	ssize_t at = -1;
	long offset;
	int r;

	if (!parse_boot(boot, boot_id, &offset))
		return read_path(boot, part, out);

	r = search_init(&s, directory);
	if (r < 0)
		return r;

	if (boot_id[0])
		r = locate_by_id(&s, folder, boot_id, offset, &at);
	else if (offset > 0)
		at = step(&s, -1, offset);
	else if (!directory)
		r = locate_from_running(&s, offset, &at);
	else
		at = step(&s, step(&s, s.listing.n, -1), offset);
	if (r < 0)
		return r;
	if (at < 0)
		return log_error(-ENOENT, "%s has no record of boot %s; pevctl boots lists them.",
				 folder, boot);

	return boot_record_read(s.listing.paths[at], part, out);
}

int boots_find(const char *directory, const char *boot_id, BootRecordPart part, BootRecord **out)
{
	CLEANUP(search_clear) Search s = {};
	ssize_t at;
	int r;

	if (directory && access(directory, F_OK) < 0 && errno == ENOENT)
		return -ENOENT;

	r = search_init(&s, directory);
	if (r < 0)
		return r;

	at = find_id(&s, boot_id, true);
	return at < 0 ? -ENOENT : boot_record_read(s.listing.paths[at], part, out);
}
