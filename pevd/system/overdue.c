/* SPDX-License-Identifier: GPL-2.0 */
#include "system/overdue.h"

#include <fcntl.h>

#include "base/file.h"

#define MAX_SIZE 20

uint64_t overdue_read(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	long long ns;
	char *end;

	if (file_read_at_most(AT_FDCWD, OVERDUE_FILE, MAX_SIZE, &text) < 0)
		return 0;

	ns = strtoll((const char *)text.data, &end, 10);
	return ns > 0 && streq(end, "\n") ? ns : 0;
}
