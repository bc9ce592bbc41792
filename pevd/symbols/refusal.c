/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/refusal.h"

#include "base/log.h"

#define MAX_REFUSALS 10

static void tell(const char *which, const char *path, const char *reason)
{
	static unsigned int n;

	if (n++ < MAX_REFUSALS)
		log_warning("%s taken from %.200s: %s.", which, path, reason);
}

void refusal_log(const char *path, const char *reason)
{
	tell("No names are", path, reason);
}

void refusal_log_part(const char *path, const char *reason)
{
	tell("Only exported names are", path, reason);
}
