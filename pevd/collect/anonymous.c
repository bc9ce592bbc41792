/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/anonymous.h"

#include <limits.h>

/* As perf's records and /proc spell them. The last is how .NET maps its code twice. */
bool anonymous_is_name(const char *name)
{
	return streq(name, "//anon") || streq(name, "[heap]") || startswith(name, "[anon:") ||
	       streq(name, "/dev/zero (deleted)") || streq(name, "/anon_hugepage (deleted)") ||
	       streq(name, "/memfd:doublemapper (deleted)");
}

static const char *identity_of(const State *state, const Region *region)
{
	return profile_string(state->profile,
			      profile_object(state->profile, region->object)->key.identity);
}

void anonymous_identify(const State *state, JitProcess process, char out[JIT_IDENTITY_SIZE])
{
	const Space *space = processes_find(&state->processes, process.pid);

	for (size_t i = 0; space && i < space_size(space); i++)
		if (jit_is_identity(identity_of(state, space_at(space, i)))) {
			process = jit_process(identity_of(state, space_at(space, i)));
			break;
		}

	jit_identity(out, process);
}

int anonymous_adopt(State *state, JitProcess child)
{
	const Space *space = processes_find(&state->processes, child.pid);
	char name[NAME_MAX], identity[JIT_IDENTITY_SIZE];
	Profile *profile = state->profile;

	for (size_t i = 0; space && i < space_size(space); i++) {
		Region *region = space_at(space, i);
		int object = OBJECT_UNKNOWN;

		if (!jit_is_identity(identity_of(state, region)))
			continue;

		/* Adding a string moves the others. */
		snprintf(name, sizeof(name), "%s",
			 profile_string(profile,
					profile_object(profile, region->object)->key.name));
		if (profile->strings.bytes.size <= STATE_MAX_STRING_BYTES)
			object = profile_add_object(profile, OBJECT_FILE, name,
						    jit_identity(identity, child), 0);
		if (object < 0)
			return object;

		state->n_dropped += object == OBJECT_UNKNOWN;
		region->object = object;
	}

	return 0;
}
