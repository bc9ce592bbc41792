/* SPDX-License-Identifier: GPL-2.0 */

/* Loads the ledger in the current folder, given its boot's ID. Prints each event's figures. */

#include <fcntl.h>
#include <systemd/sd-id128.h>

#include "base/log.h"
#include "sources/ledger.h"

#define N_CPUS 2

static uint64_t count_gaps(const Ledger *ledger, uint32_t position)
{
	uint64_t n = ledger_joins(ledger, position)->n;

	for (size_t i = 0; i < ledger->gaps.size / sizeof(Gap); i++)
		n += ((const Gap *)ledger->gaps.data)[i].event == position;
	return n;
}

static int run(const char *boot_id)
{
	CLEANUP(ledger_clear) Ledger ledger = { .head.n_cpus = N_CPUS };
	sd_id128_t id = {};
	int r = sd_id128_from_string(boot_id, &id);

	memcpy(ledger.head.boot_id, id.bytes, sizeof(id.bytes));
	if (r == 0)
		r = ledger_load(&ledger, AT_FDCWD);
	if (r < 0)
		return log_error_errno(r, "Cannot load the ledger");

	for (uint32_t i = 0; i < ledger_size(&ledger); i++)
		printf("%s %ju %ju %ju\n", ledger_event(&ledger, i)->event.name,
		       (uintmax_t)ledger_event(&ledger, i)->since,
		       (uintmax_t)(ledger_count(&ledger, i, 0)->value +
				   ledger_count(&ledger, i, 1)->value),
		       (uintmax_t)count_gaps(&ledger, i));
	return 0;
}

int main(int argc, char *argv[])
{
	return argc == 2 && run(argv[1]) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
