/* SPDX-License-Identifier: GPL-2.0 */
/*
 * history/ under the sanitizers, and its writing side without a daemon.
 *
 *   record-tool store JSON DIR MAX_RECORDS MAX_BYTES
 *   record-tool write JSON PATH
 *   record-tool read head|owners|all PATH     prints a line of JSON for each record
 *   record-tool judge DIR                     prints each one's blame, and diffs it with the last
 */
#include <sys/stat.h>

#include "check/past.h"
#include "history/blame.h"
#include "history/boots.h"
#include "history/diff.h"

/* Each file counts, also if it has the boot ID of another. */
static int add_files(Boots *boots, const char *path, BootRecordPart part)
{
	CLEANUP(listing_clear) Listing listing = {};
	struct stat st;
	int r;

	if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		return boots_add_path(boots, path, part);

	r = listing_read(path, &listing);
	for (size_t i = 0; i < listing.n && r == 0; i++) {
		BootRecord *record;

		if (boot_record_read_or_skip(listing.files[i].path, part, &record) == 0)
			r = boots_add(boots, record);
	}

	return r;
}

static int print_records(const char *what, const char *path)
{
	BootRecordPart part = streq(what, "head")   ? BOOT_RECORD_HEAD :
			      streq(what, "owners") ? BOOT_RECORD_OWNERS :
						      BOOT_RECORD_ALL;
	CLEANUP(boots_clear) Boots boots = {};
	int r = add_files(&boots, path, BOOT_RECORD_HEAD);

	for (size_t i = 0; i < boots.n && r == 0; i++) {
		CLEANUP(profile_freep) Profile *profile = NULL;
		BootRecord *record = boots.records[i];

		r = boot_record_need(record, part);
		if (r == 0 && part == BOOT_RECORD_ALL)
			r = boot_record_profile(record, &profile);
		if (r == 0)
			puts(json_object_to_json_string(record->json));
		boot_record_forget(record, BOOT_RECORD_HEAD);
	}

	return r;
}

static int judge_records(const char *directory)
{
	CLEANUP(boots_clear) Boots boots = {};
	int r = add_files(&boots, directory, BOOT_RECORD_ALL);

	for (size_t i = 0; i < boots.n && r == 0; i++) {
		CLEANUP(json_object_putp) json_object *blame = NULL, *diff = NULL;
		CLEANUP(profile_freep) Profile *profile = NULL;
		const BootRecord *record = boots.records[i];

		r = blame_boot(record, PHASE_RANGE_ALL, &blame) ?:
			    boot_record_profile(record, &profile);
		if (r == 0)
			r = diff_boots(boots.records[i - (i > 0)], record, &diff);
		if (r == 0)
			puts(json_object_to_json_string(blame));
	}

	return r;
}

static int run(int argc, char **argv)
{
	CLEANUP(json_object_putp) json_object *json = NULL;

	if (argc == 3 && streq(argv[1], "judge"))
		return judge_records(argv[2]);
	if (argc == 4 && streq(argv[1], "read"))
		return print_records(argv[2], argv[3]);

	json = argc >= 4 ? json_object_from_file(argv[2]) : NULL;
	if (json && argc == 4 && streq(argv[1], "write"))
		return boot_record_write(json, argv[3]);
	if (json && argc == 6 && streq(argv[1], "store"))
		return past_store(argv[3], json,
				  &(Settings){ .max_records = strtoul(argv[4], NULL, 10),
					       .max_history_bytes = strtoull(argv[5], NULL, 10),
					       .baseline_boots = 20 });

	abort();
}

int main(int argc, char **argv)
{
	return run(argc, argv) < 0 ? 2 : 0;
}
