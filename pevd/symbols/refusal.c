/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/refusal.h"

#include "base/log.h"

#define MAX_REFUSALS 10

void refusal_log(const char *path, const char *reason)
{
	static unsigned int n;

	if (n++ < MAX_REFUSALS)
		log_warning("No names are taken from %.200s: %s.", path, reason);
}
