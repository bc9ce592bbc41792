/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/state.h"
#include "model/jit.h"
#include "model/keeping.h"

/* The bits of an Object's `kept`. */
enum {
	KEPT_ASKED = 1 << 0,
	KEPT_UNCOUNTED = 1 << 1, /* the census under way has yet to name it */
	KEPT_MISSING = 1 << 2,
	KEPT_ENDED = 1 << 3, /* anonymous code whose process has ended */
};

static inline bool is_sampled_file(const Object *object)
{
	return object->pid != 0 && object->key.identity != STRING_EMPTY;
}

static inline bool is_anonymous(const Profile *profile, const Object *object)
{
	return jit_is_identity(profile_string(profile, object->key.identity));
}

/* `object` may be NULL. */
void keep_request_put(Buffer *out, KeepRequest what, uint32_t pid, const Profile *profile,
		      const Object *object);

/*
 * An object is kept from the first process that was sampled in it. A later one may have another file
 * under the same path and build ID, or the only one that is left. These are the requests for those,
 * and for the maps of anonymous code, which grow for as long as their processes live.
 */
typedef struct ProcessChecks {
	Buffer queue; /* of blobs */
	Table layouts; /* of the address spaces that have been looked at */
	uint64_t last_version; /* the memo's, at the last look */
	uint64_t next_retry; /* of the processes that had no map */
	bool has_anonymous_code; /* of a process that may still live */
} ProcessChecks;

/* After each drain, and before the new objects are asked about. */
void process_checks_add(ProcessChecks *c, State *state, uint64_t now);
/* Returns false if there is no room. */
bool process_checks_put(ProcessChecks *c, KeepRequest what, uint32_t pid, const Profile *profile,
			Object *object);
/* It must be called before the first use, and leaves it usable. */
void process_checks_clear(ProcessChecks *c);
