/* SPDX-License-Identifier: GPL-2.0 */
#include "store/usual.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "store/kept.h"
#include "store/kind.h"
#include "system/overdue.h"

#define USUAL_BOOTS 5
#define MAX_READ 20
/* More than this before the real root is taken for a passphrase or an fsck. */
#define MAX_EARLY_NS (60 * (int64_t)NSEC_PER_SEC)
/* A smaller change is not worth a write to the disk. */
#define TOLERANCE 10

/* What is left of twice this boot's time when the real root starts. */
static uint64_t time_allowed(const Boot *boot)
{
	const BootPhase *phase = boot_phase(boot, PHASE_USERSPACE);
	int64_t late = phase ? phase->end - phase->start : 0;

	return late > 0 ? 2 * late + MIN(boot_duration(boot) - late, MAX_EARLY_NS) : 0;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Returns 0 if no like boot has finished. */
static uint64_t find_overdue(const Boot *like)
{
	CLEANUP(listing_clear) Listing listing = {};
	CLEANUP(arena_clear) Arena arena = {};
	const char *kind = kind_of_boot(&arena, like);
	uint64_t times[USUAL_BOOTS];
	size_t n = 0, n_read = 0;

	if (listing_read(NULL, &listing) < 0)
		return 0;

	for (size_t i = listing.n; i-- > 0 && n < USUAL_BOOTS && n_read < MAX_READ;) {
		CLEANUP(boot_freep) Boot *boot = NULL;
		const Listed *file = &listing.files[i];
		StoredName name;
		Why why;

		if (file->is_kept || !stored_name_parse(basename(file->path), &name))
			continue;

		n_read++;
		if (boot_load(file->path, WITH_SUMMARY, &boot, &why) >= 0 &&
		    boot->end == END_FINISHED && time_allowed(boot) > 0 &&
		    streq(kind_of_boot(&arena, boot), kind))
			times[n++] = time_allowed(boot);
	}

	/* Of two in the middle it takes the lower, for a record that comes too soon does no harm. */
	qsort(times, n, sizeof(*times), compare_times);
	return n > 0 ? times[(n - 1) / 2] : 0;
}

void usual_save_overdue(const Boot *like)
{
	uint64_t ns = find_overdue(like), old = overdue_read();
	CLEANUP(closep) int fd = -1;
	char text[24];
	int r;

	if (ns == 0 || MAX(ns, old) - MIN(ns, old) < ns / TOLERANCE)
		return;

	fd = kept_open(NULL);
	r = fd < 0 ? fd :
		     file_replace_at(fd, basename(OVERDUE_FILE), text,
				     sprintf(text, "%" PRIu64 "\n", ns));
	if (r < 0)
		log_warning_errno(r, "Cannot write " OVERDUE_FILE);
}
