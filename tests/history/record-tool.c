/* SPDX-License-Identifier: GPL-2.0 */
/*
 * record/ and store/ under the sanitizers, and their writing side without a daemon.
 *
 *   record-tool store RECORD DIR MAX_RECORDS MAX_BYTES [BOOT_ID]
 *   record-tool stop DIR BOOT_ID STOPPED       sets how that boot stopped
 *   record-tool mark                           settles the earlier boots' marks, and adds one
 *   record-tool write RECORD PATH
 *   record-tool read summary|owners|all PATH   prints a line of JSON for each record
 *   record-tool judge DIR                      prints each one's shares, and diffs it with the last
 */
#include <inttypes.h>
#include <sys/stat.h>

#include "analysis/blame.h"
#include "analysis/diff.h"
#include "analysis/retention.h"
#include "record/file.h"
#include "record/json.h"
#include "render/boot-profile.h"
#include "store/amend.h"
#include "store/listing.h"
#include "store/marks.h"

typedef int Visitor(Boot *boot, const Boot *last, BootParts parts);

/* Each file counts, also if it has the boot ID of another. */
static int visit(const char *path, BootParts first, BootParts parts, Visitor *visitor)
{
	CLEANUP(listing_clear) Listing listing = {};
	CLEANUP(boot_freep) Boot *last = NULL;
	struct stat st;
	int r;

	if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		return boot_read(path, first, &last) ?: visitor(last, last, parts);

	r = listing_read(path, &listing);
	for (size_t i = 0; i < listing.n && r == 0; i++) {
		Boot *boot = NULL;
		Why why;
		int error = boot_load(listing.files[i].path, first, &boot, &why);

		if (!boot) {
			boot_log_skipped(listing.files[i].path, error, &why);
			continue;
		}

		r = visitor(boot, last ?: boot, parts);
		boot_free(last);
		last = boot;
	}

	return r;
}

static int print_json(Boot *boot, const Boot *last, BootParts parts)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = boot_need(boot, parts);

	if (r < 0)
		return r;

	boot_forget(boot, parts);
	boot_put_json(boot, false, &text);
	fwrite(text.data, 1, text.size, stdout);
	return text.error;
}

/* For each phase, its duration and the sum of its shares. */
static int print_shares(Boot *boot, const Boot *last, BootParts parts)
{
	CLEANUP(boot_stacks_clear) BootStacks stacks = {};
	CLEANUP(blame_clear) Blame blame = {};
	CLEANUP(diff_clear) Diff diff = {};
	Boot *pair[] = { (Boot *)last, boot };
	Sides sides = { .of = { { .boots = { pair, 1 } }, { .boots = { pair + 1, 1 } } } };
	int r = blame_boot(boot, PHASE_RANGE_ALL, &blame) ?: boot_stacks_init(&stacks, boot);

	FOR_EACH(phase, blame.phases) {
		uint64_t sum = phase->remainder;

		FOR_EACH(owner, phase->owners)
			sum += owner->share;
		printf("%" PRId64 " %" PRIu64 " ", phase->duration, sum);
	}
	putchar('\n');

	return r ?: diff_sides(&sides, &diff);
}

static int set_stopped(Boot *boot, void *name)
{
	for (boot->stopped = 0; !streq(boot_stop_names[boot->stopped], name);)
		boot->stopped++;

	return 1;
}

static int run(int argc, char **argv)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r;

	if (argc == 2 && streq(argv[1], "mark"))
		return marks_settle() ?: marks_add((char[PATH_MAX]){});
	if (argc == 5 && streq(argv[1], "stop"))
		return boots_amend(argv[2], argv[3], WITH_SUMMARY, set_stopped, argv[4]);
	if (argc == 3 && streq(argv[1], "judge"))
		return visit(argv[2], WITH_ALL, WITH_ALL, print_shares);
	if (argc == 4 && streq(argv[1], "read"))
		return visit(argv[3], WITH_SUMMARY,
			     streq(argv[2], "summary") ? WITH_SUMMARY :
			     streq(argv[2], "owners")  ? WITH_OWNERS :
							 WITH_ALL,
			     print_json);

	r = argc >= 4 ? boot_read(argv[2], WITH_ALL, &boot) : -EINVAL;
	if (!boot)
		return r;
	if (argc == 4 && streq(argv[1], "write"))
		return boot_write(boot, &record, argv[3]);
	if (argc < 6 || !streq(argv[1], "store"))
		abort();

	/* A reader would have refused a bad one, which the recorder does not. */
	boot->id = argv[6] ?: boot->id;
	return retention_store(argv[3], boot, &record,
			       &(Settings){ .max_records = strtoul(argv[4], NULL, 10),
					    .max_history_bytes = strtoull(argv[5], NULL, 10),
					    .baseline_boots = 20 });
}

int main(int argc, char **argv)
{
	return run(argc, argv) < 0 ? 2 : 0;
}
