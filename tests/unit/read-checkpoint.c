// SPDX-License-Identifier: GPL-2.0

/* Loads a checkpoint of any boot, and prints each event's name and two counts of its samples. */

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "collect/checkpoint.h"

#define BOOT_ID_OFFSET 16
#define N_CPUS 2

static void print_tally(const State *state, const Tally *tally)
{
	uintmax_t in_profile = 0;

	for (uint32_t i = 0; i < state->profile->entries.n; i++)
		if (profile_entry(state->profile, i).key.event == tally->event->id)
			in_profile += profile_entry(state->profile, i).samples;

	printf("%s %ju %ju\n", tally->event->name, (uintmax_t)tally->fields[TALLY_SAMPLES],
	       in_profile);
}

/* The current folder has the checkpoint, and the kernel's table of events in events.bin. */
static int run(void)
{
	CLEANUP(checkpoint_clear) Checkpoint checkpoint = { .fd = -1 };
	CLEANUP(buffer_clear) Buffer events = {};
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(state_freep) State *state = NULL;
	int r;

	r = file_read(AT_FDCWD, "events.bin", &events) ?:
							 file_read(AT_FDCWD, CHECKPOINT_FILE, &file);
	if (r != 0)
		return log_error_errno(r, "Cannot read the files");

	checkpoint_init(&checkpoint, AT_FDCWD, file.data + BOOT_ID_OFFSET);
	r = state_new((PmuEvent *)events.data, events.size / sizeof(PmuEvent), N_CPUS, &state);
	if (r == 0)
		r = checkpoint_load(&checkpoint, state);
	if (r != 0)
		return log_error_errno(r, "Cannot load the checkpoint");
	if (checkpoint.size != file.size || state->progress.malformed > 0)
		return log_error(-EBADMSG, "Not all of the checkpoint was understood.");

	for (uint32_t i = 0; i < state->n_tallies; i++)
		print_tally(state, &state->tallies[i]);
	return 0;
}

int main(void)
{
	return run() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
