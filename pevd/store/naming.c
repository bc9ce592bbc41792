/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the record that a BOOT names. Offsets count the records whose summaries can be read, as
 * `pevctl boots` shows them.
 */
#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "store/naming.h"
#include "symbols/sysroot.h"
#include "system/boot-watch.h"
#include "system/late-mounts.h"
#include "system/running-boot.h"
#include "system/systemd.h"

#define ID_LENGTH (BOOT_ID_SIZE - 1)

static bool is_shown(const Catalog *c, size_t i)
{
	return !c->entries.items[i].is_kept && !c->entries.items[i].is_damaged;
}

/* The boot's position, or -1. */
static ssize_t find_id(Catalog *c, const char *boot_id)
{
	const CatalogEntry *entry = catalog_find(c, boot_id);

	return entry && is_shown(c, entry - c->entries.items) ? entry - c->entries.items : -1;
}

/* The position that is `offset` records from `from`, which may be just past either end, or -1. */
static ssize_t step(Catalog *c, ssize_t from, long offset)
{
	int direction = offset < 0 ? -1 : 1;

	while (offset != 0) {
		from += direction;
		if (from < 0 || (size_t)from >= c->entries.n)
			return -1;
		if (is_shown(c, from))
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

bool boots_parse_name(const char *text, char boot_id[BOOT_ID_SIZE], long *offset)
{
	const char *rest = parse_id(text, boot_id);

	*offset = 0;
	if (rest)
		return !*rest || (is_sign(*rest) && parse_offset(rest, offset));

	boot_id[0] = '\0';
	return parse_offset(text, offset);
}

int boots_kernel_id(char out[BOOT_ID_SIZE])
{
	CLEANUP(buffer_clear) Buffer text = {};
	char path[PATH_MAX];
	int r = file_read(AT_FDCWD, sysroot_path(path, "/proc/sys/kernel/random/boot_id"), &text);

	if (r < 0)
		return r;

	return parse_id((const char *)text.data, out) ? 0 : -EBADMSG;
}

int boots_running_id(char out[BOOT_ID_SIZE])
{
	char path[PATH_MAX];
	RunningBoot running;

	if (running_boot_read(sysroot_path(path, RUNNING_BOOT_FILE), &running) < 0)
		return boots_kernel_id(out);

	memcpy(out, running.id, BOOT_ID_SIZE);
	return 0;
}

static int locate_by_id(Catalog *c, const char *folder, const char *boot_id, long offset,
			ssize_t *out)
{
	ssize_t at = find_id(c, boot_id);

	if (at < 0)
		return log_error(-ENOENT, "%s has no record of boot %s; pevctl boots lists them.",
				 folder, boot_id);

	*out = step(c, at, offset);
	return 0;
}

static int locate_from_running(Catalog *c, long offset, ssize_t *out)
{
	char boot_id[BOOT_ID_SIZE];
	ssize_t at;
	int r = boots_running_id(boot_id);

	if (r < 0)
		return log_error_errno(r, "Cannot tell the running boot's ID from /proc");

	at = find_id(c, boot_id);
	if (at < 0 && offset == 0)
		return log_error(
			-ENOENT,
			"The running boot has no record yet. Run pevctl record, or name an earlier boot, such as -1.");

	*out = step(c, at < 0 ? (ssize_t)c->entries.n : at, offset);
	return 0;
}

static int check_path(const char *path)
{
	if (strchr(path, '/') || access(path, F_OK) == 0)
		return 0;

	return log_error(-ENOENT,
			 "\"%s\" is no offset, boot ID or file; pevctl boots lists the boots.",
			 path);
}

int boots_check_store(const char *directory)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *systemd = NULL;
	char path[PATH_MAX];

	if (directory || geteuid() != 0 || access(listing_folder(NULL, path), F_OK) == 0)
		return 0;
	if (in_initrd())
		return log_error(
			-ENOENT,
			"The initramfs has no store of records. Save this boot's with pevctl record -o FILE, or name a folder with -D.");
	if (systemd_connect(&systemd) == 0 && late_mount_find(systemd, BOOTS_DIR, path))
		return log_error(-ENOMEDIUM, "%s is not mounted, so there is no store of records.",
				 path);

	return 0;
}

int boots_resolve(Catalog *catalog, const char *directory, const char *boot, CatalogEntry **out)
{
	const char *folder = directory ?: BOOTS_DIR;
	char boot_id[BOOT_ID_SIZE];
	ssize_t at = -1;
	long offset;
	int r;

	*out = NULL;
	if (!boots_parse_name(boot, boot_id, &offset))
		return check_path(boot);

	r = boots_check_store(directory) ?: catalog_open(catalog, directory);
	if (r < 0)
		return r;

	if (boot_id[0])
		r = locate_by_id(catalog, folder, boot_id, offset, &at);
	else if (offset > 0)
		at = step(catalog, -1, offset);
	else if (!directory)
		r = locate_from_running(catalog, offset, &at);
	else
		at = step(catalog, step(catalog, catalog->entries.n, -1), offset);
	if (r < 0)
		return r;
	if (at < 0)
		return log_error(-ENOENT, "%s has no record of boot %s; pevctl boots lists them.",
				 folder, boot);

	*out = &catalog->entries.items[at];
	return 0;
}

int boots_read(Catalog *catalog, const char *directory, const char *boot, BootParts parts,
	       Boot **out)
{
	CatalogEntry *entry = NULL;
	int r = boots_resolve(catalog, directory, boot, &entry);

	return r ?: entry ? catalog_read(entry, parts, out) : boot_read(boot, parts, out);
}

int boots_refuse_stub(const char *boot_id)
{
	return log_error(
		-ENODATA,
		"Boot %s was never recorded, so its phases, counts, stacks and waits are unknown. pevctl show has what is known of it.",
		boot_id);
}

/* This is asked every minute, so it does not open the files that are named for other boots. */
int boots_find(const char *directory, const char *boot_id, BootParts parts, Boot **out)
{
	CLEANUP(listing_clear) Listing listing = {};
	int r;

	if (directory && access(directory, F_OK) < 0 && errno == ENOENT)
		return -ENOENT;

	r = listing_read(directory, &listing);
	for (size_t i = listing.n; r == 0 && i-- > 0;) {
		const Listed *file = &listing.files[i];
		CLEANUP(boot_freep) Boot *boot = NULL;
		StoredName name;
		int error;
		Why why;

		if (file->is_kept || (stored_name_parse(basename(file->path), &name) &&
				      !streq(name.boot_id, boot_id)))
			continue;

		error = boot_load(file->path, parts, &boot, &why);
		if (!boot) {
			boot_log_skipped(file->path, error, &why);
		} else if (streq(boot->id, boot_id)) {
			*out = TAKE_PTR(boot);
			return 0;
		}
	}

	return r ?: -ENOENT;
}

int boots_last_of_kernel(const char *directory, const char *kernel_id, char out[BOOT_ID_SIZE])
{
	CLEANUP(listing_clear) Listing listing = {};
	int r = directory && access(directory, F_OK) < 0 ? 0 : listing_read(directory, &listing);
	uint32_t last = 0;
	StoredName name;

	for (size_t i = 0; i < listing.n; i++)
		if (!listing.files[i].is_kept &&
		    stored_name_parse(basename(listing.files[i].path), &name))
			last = MAX(last, boot_id_soft_reboot_number(kernel_id, name.boot_id));

	boot_id_of_soft_reboot(kernel_id, last, out);
	return r;
}
