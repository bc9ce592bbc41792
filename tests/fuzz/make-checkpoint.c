/* SPDX-License-Identifier: GPL-2.0 */
/* Commits the batches in these files to a new checkpoint, for a seed that is real but small. */
#include <fcntl.h>

#include "base/file.h"
#include "collect/checkpoint.h"
#include "states.h"

int main(int argc, char **argv)
{
	CLEANUP(checkpoint_clear) Checkpoint checkpoint = { .fd = -1 };
	CLEANUP(state_freep) State *state = fuzz_state_new();

	checkpoint_init(&checkpoint, AT_FDCWD, (const uint8_t[16]){ 1 });
	for (int i = 1; i < argc; i++) {
		CLEANUP(buffer_clear) Buffer batch = {};

		require(file_read(AT_FDCWD, argv[i], &batch) == 0);
		require(state_apply(state, batch.data, batch.size) == 0);
		require(checkpoint_commit(&checkpoint, state, &batch) == 0);
	}

	return 0;
}
