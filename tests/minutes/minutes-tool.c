/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Writes and reads a folder of history for the tests. Times are seconds, with up to nine decimals.
 *
 * minutes-tool write FOLDER <DESCRIPTION
 *     A line's words have tabs between them, or spaces if it has no tab.
 *
 *     limits AGE BYTES
 *     chunk BOOT_ID                          begins one
 *     clock BOOTTIME WALL                    what the wall clock showed then
 *     event NAME FLAGS [DEFINITION [TOTAL]]  FLAGS is "-", or any of ns,sampled,recorded,tracepoint
 *     slice START END [PHASE [suspended]]    the next three are about the last slice
 *     count EVENT N,N,...|=SUM|- [LOST [UNLISTED [UNWATCHED_NS]]]
 *     sample EVENT UNIT TASK CPU SAMPLES WEIGHT OUTER;...;INNER
 *                                            a frame is NAME or NAME@FILE; "[kernel]" is such a file
 *     hit EVENT TIME CPU [FIELD=VALUE...]
 *     no-rtc                                 the machine has no real-time clock
 *     open                                   the last slice has not ended
 *     append                                 ends the chunk
 *     tidy BOOT_ID
 *     end BOOT_ID                            prints how far it is stored, and its totals
 *
 *     An event is counted as having run in a slice only if it has a count there, if only "-".
 *
 * minutes-tool busy FOLDER [hours=168] [cpus=8] [hz=19] [paths=65536] [wall=1798761600] [boot=ID]
 *                          [age=604800] [bytes=134217728] [after=HOURS] [sync=yes]
 *     Stores a boot in which twelve services keep every CPU busy, five minutes at a time, as pevd would.
 *     Prints each unit's weight. With sync, all is written back after each, as time would do.
 *
 * minutes-tool ask FOLDER [from=TIME] [to=TIME] [boot=ID] [phase=NAME] [cpu=N] [bucket=SPAN] [hits=yes]
 *                         [detail=tasks|leaves|stacks] [event=cpu_clock] [unit=NAME] [entries=no]
 *     Prints the answer as JSON. The folder "running" stands for this machine.
 */

#include "base/log.h"
#include "tool.h"

const char *option(char **words, const char *name, const char *otherwise)
{
	for (; *words; words++) {
		const char *rest = startswith(*words, name);

		if (rest && rest[0] == '=')
			return rest + 1;
	}

	return otherwise;
}

int64_t to_ns(const char *seconds)
{
	char *rest;
	int64_t ns = strtoll(seconds, &rest, 10);

	rest += rest[0] == '.';
	for (int i = 0; i < 9; i++)
		ns = ns * 10 + (rest[0] ? *rest++ - '0' : 0);
	return ns;
}

int main(int argc, char **argv)
{
	int r = -EINVAL;

	if (argc >= 3 && streq(argv[1], "write"))
		r = write_described(argv[2], argv + 3);
	else if (argc >= 3 && streq(argv[1], "busy"))
		r = write_busy(argv[2], argv + 3);
	else if (argc >= 3 && streq(argv[1], "ask"))
		r = print_answer(argv[2], argv + 3);

	if (r < 0)
		log_error_errno(r, "minutes-tool write|busy|ask FOLDER");
	return r < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
