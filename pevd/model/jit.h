/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <inttypes.h>

#include "base/macro.h"

/*
 * Code in anonymous memory is another object in each process. Its identity is "jit-PID-T", for the
 * process that had this PID at T nanoseconds of CLOCK_BOOTTIME, and its offsets are addresses.
 */

#define JIT_IDENTITY_SIZE 40

typedef struct JitProcess {
	uint32_t pid;
	uint64_t boottime;
} JitProcess;

static inline bool jit_is_identity(const char *identity)
{
	const char *rest = identity[0] == 'j' ? startswith(identity, "jit-") : NULL;

	return rest && !rest[strspn(rest, "0123456789-")] && strlen(identity) < JIT_IDENTITY_SIZE;
}

static inline const char *jit_identity(char out[JIT_IDENTITY_SIZE], JitProcess process)
{
	snprintf(out, JIT_IDENTITY_SIZE, "jit-%" PRIu32 "-%" PRIu64, process.pid, process.boottime);
	return out;
}

/* For an identity that is one. */
static inline JitProcess jit_process(const char *identity)
{
	char *end;
	uint32_t pid = strtoul(identity + strlen("jit-"), &end, 10);

	return (JitProcess){ pid, *end ? strtoull(end + 1, NULL, 10) : 0 };
}
