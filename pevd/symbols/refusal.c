/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/refusal.h"

#include "base/log.h"
#include "base/table.h"

#define MAX_REFUSALS 10

/* A file and its kept copy are refused for the same reason. */
static void tell(const char *which, const char *path, const char *reason)
{
	static uint64_t told[MAX_REFUSALS];
	static size_t n;
	uint64_t hash =
		hash_mix(hash_bytes(path, strlen(path)), hash_bytes(reason, strlen(reason)));

	for (size_t i = 0; i < n; i++)
		if (told[i] == hash)
			return;
	if (n == MAX_REFUSALS)
		return;

	told[n++] = hash;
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
