/* SPDX-License-Identifier: GPL-2.0 */
/* For the targets of the unwinder. It also keeps them from other files and processes. */
#include "unwinding.h"

#include <signal.h>

#include "symbols/sampled-file.h"
#include "symbols/store.h"

int sampled_file_open(const char *pid, const char *identity, const char *path, ElfFile *out)
{
	return streq(path, "/gone") ? -ENOENT : elf_file_open(out, CODE_FILE);
}

int store_open_copy(const char *identity, ElfFile *f)
{
	return -ENOENT;
}

/* Every other thread is gone. */
int kill(pid_t pid, int sig)
{
	require(sig == 0);
	errno = ESRCH;
	return pid % 2 == 0 ? 0 : -1;
}

void require_callers(const UnwindResult *result, const uint64_t *callers, const Region *regions,
		     size_t n_regions)
{
	require(result->n_callers <= UNWIND_MAX_CALLERS && result->is_whole <= 1);

	for (uint32_t i = 0; i < result->n_callers; i++) {
		bool is_code = false;

		/* For a signal's trampoline, it is the address before that was looked up. */
		for (const Region *region = regions; region < regions + n_regions; region++)
			is_code |= callers[i] - 1 - region->start <= region->end - region->start;
		require(is_code);
	}
}
