/* SPDX-License-Identifier: GPL-2.0 */
/* The input is a checkpoint. Its checksums are put right, and its boot is taken to be this one. */
#include <fcntl.h>

#include "collect/checkpoint.h"
#include "states.h"

#define BOOT_ID_OFFSET 16
#define HEADER_SIZE 32

static void mend_checksums(Buffer *file)
{
	uint32_t frame[2]; /* size, checksum */

	for (size_t at = HEADER_SIZE; at + sizeof(frame) <= file->size;
	     at += sizeof(frame) + frame[0] + -frame[0] % 8) {
		memcpy(frame, file->data + at, sizeof(frame));
		if (frame[0] > file->size - at - sizeof(frame))
			return;

		frame[1] = checkpoint_checksum(file->data + at + sizeof(frame), frame[0]);
		memcpy(file->data + at, frame, sizeof(frame));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(checkpoint_clear) Checkpoint checkpoint = { .fd = -1 };
	CLEANUP(state_freep) State *state = fuzz_state_new();
	CLEANUP(buffer_clear) Buffer file = {};
	static const uint8_t no_id[16];
	int r;

	buffer_put(&file, data, size);
	mend_checksums(&file);
	put_file(CHECKPOINT_FILE, file.data, file.size);

	checkpoint_init(&checkpoint, AT_FDCWD, size >= HEADER_SIZE ? data + BOOT_ID_OFFSET : no_id);
	r = checkpoint_load(&checkpoint, state);
	require(r == 0 || may_refuse());
	if (r == 0)
		require_sound(state);
	else
		require(r == -EBADMSG || r == -EPROTONOSUPPORT || r == -ESTALE);
	return 0;
}
