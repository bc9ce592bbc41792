/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/verdict.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "store/kept.h"

static int print_outcome(const Arguments *args, const Catalog *catalog, const CatalogEntry *entry,
			 const Boot *boot)
{
	CLEANUP(json_object_putp) json_object *outcome = json_object_new_object();
	size_t n = 0;

	FOR_EACH(later, catalog->entries)
		n += later >= entry && streq(later->kind, entry->kind) && later->finished;
	n = n > MIN_BASELINE_TO_PASS ? 0 : MIN_BASELINE_TO_PASS + 1 - n;

	json_set_string(outcome, "boot_id", entry->boot_id);
	json_set_number(outcome, "boots_needed", n);
	if (args->given & ARG_JSON) {
		json_print(outcome);
		return 0;
	}

	stored_print_title("Accepted boot", boot);
	printf("It and the boots after it are the new normal of %s.\n",
	       entry->hostname ?: "this machine");
	if (n > 0)
		printf("The check needs %zu more %s before it can pass.\n", n,
		       n == 1 ? "boot" : "boots");
	return 0;
}

/* A finding can name a boot that has been retired, which no other command shows. */
static int read_boot(const Arguments *args, Catalog *catalog, Boot **out)
{
	const char *name = args->boot ?: "0";
	const CatalogEntry *entry = catalog_find(catalog, name);

	return entry ? catalog_read(entry, WITH_OWNERS, out) :
		       boots_read(catalog, args->directory, name, WITH_OWNERS, out);
}

int command_accept(const Arguments *args)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	CLEANUP(catalog_clear) Catalog catalog = {};
	const char *folder = args->directory ?: BOOTS_DIR, *unfinished;
	const CatalogEntry *entry;
	int r = catalog_open(&catalog, args->directory) ?: read_boot(args, &catalog, &boot);

	if (r != 0)
		return r;

	entry = catalog_find(&catalog, boot->id);
	if (!entry)
		return log_error(-ENOENT, "That boot is not in %s. Give its folder with -D.",
				 folder);

	unfinished = format_unfinished(boot->end);
	if (unfinished)
		return log_error(-EINVAL, "That boot was %s, so its speed is unknown.", unfinished);

	return kept_accept(args->directory, &catalog, entry, boot) ?:
		       print_outcome(args, &catalog, entry, boot);
}
