/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Prints the user stacks in a request for pevd-worker, before any frame has a name. Each line has a
 * weight, a number of samples, a phase, a task, and "OFFSET OBJECT" for each frame, outermost first.
 * Tabs lie between them.
 */

#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "model/query.h"

static void print_frames(const Profile *p, uint32_t stack)
{
	const struct ObjectKey *object;
	Frame frame;

	if (stack == STACK_ROOT)
		return;

	frame = profile_frame(p, stack);
	object = &profile_object(p, frame.object)->key;
	print_frames(p, frame.caller);

	if (object->kind == OBJECT_FILE || object->kind == OBJECT_NAMED)
		printf("\t%" PRIx64 " %s", frame.offset, profile_string(p, object->name));
	else if (object->kind == OBJECT_UNKNOWN || object->kind == OBJECT_FOLDED)
		printf("\t0 %s", object->kind == OBJECT_UNKNOWN ? "[unknown]" : "[folded]");
}

int main(void)
{
	CLEANUP(buffer_clear) Buffer input = {};
	CLEANUP(profile_freep) Profile *p = NULL;
	Query query;
	Reader in;

	if (file_read_fd(STDIN_FILENO, &input) < 0)
		return 1;

	in = reader_of(input.data, input.size);
	if (query_decode(&in, &query) < 0 || profile_decode(&in, &p) < 0)
		return 1;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);

		if (!query_matches(&query, p, &entry))
			continue;

		printf("%" PRIu64 "\t%" PRIu64 "\t%s\t%s", entry.weight, entry.samples,
		       phase_name(entry.key.phase), profile_string(p, entry.key.task));
		print_frames(p, entry.key.stack);
		putchar('\n');
	}

	return fflush(stdout) != 0;
}
