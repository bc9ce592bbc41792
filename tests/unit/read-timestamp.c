// SPDX-License-Identifier: GPL-2.0
/* For test_timestamps.py: read-timestamp NOW_NS TEXT... prints a line for each text. */
#include <inttypes.h>

#include "base/timestamp.h"

int main(int argc, char *argv[])
{
	for (int i = 2; i < argc; i++) {
		const char *why;
		Timestamp time;

		if (timestamp_parse(argv[i], strtoll(argv[1], NULL, 10), &time, &why) < 0)
			puts(why);
		else
			printf("%" PRId64 " %" PRId64 "\n", time.first, time.last);
	}

	return 0;
}
