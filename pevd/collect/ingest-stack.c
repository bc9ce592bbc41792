/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

#include "base/text.h"

#define HEX_SIZE (2 * BUILD_ID_MAX + 1)

/* A return address can lie past the end of a function whose last call does not return. */
static uint64_t frame_address(Frames frames, size_t i)
{
	return frames.addresses[i] - (i > 0);
}

static bool holds(const Region *region, uint64_t address)
{
	return address - region->start < region->end - region->start;
}

static int add_user_frame(State *state, int caller, uint32_t pid, const Region *region,
			  uint64_t address)
{
	Object *object = profile_object(state->profile, region->object);

	if (object->pid == 0) {
		object->pid = pid;
		state->has_new_files = true;
	}

	return profile_add_frame(state->profile, caller, region->object,
				 address - region->start + region->offset);
}

static int add_kernel_frame(State *state, int caller, uint64_t address)
{
	const Space *space = &state->kernel;
	size_t n = space_size(space);
	/* The kernel's own text lies to one side of all the regions, and needs no search. */
	bool among = n > 0 && address >= space_at(space, 0)->start &&
		     address < space_at(space, n - 1)->end;
	const Region *region = among ? space_find(space, address) : NULL;

	return profile_add_frame(state->profile, caller, region ? region->object : OBJECT_KERNEL,
				 region ? address - region->start + region->offset : address);
}

/* Most calls stay within their file, so `near` is tried first. */
static const Region *find_near(const Space *space, const Region *near, uint64_t address)
{
	return near && holds(near, address) ? near : space_find(space, address);
}

/* All but the `first` innermost. */
static int add_user_frames(State *state, uint32_t pid, const Space *space, Frames frames,
			   size_t first)
{
	const Region *region = NULL;
	int stack = STACK_ROOT;
	size_t n = 0;

	/* Without frame pointers the chain goes on into whatever the stack holds. */
	while (space && n < frames.n &&
	       (region = find_near(space, region, frame_address(frames, n))))
		n++;
	if (n == 0 && frames.n > 0)
		return profile_add_frame(state->profile, STACK_ROOT, OBJECT_UNKNOWN, 0);

	while (n-- > first && stack >= 0) {
		region = find_near(space, region, frame_address(frames, n));
		stack = add_user_frame(state, stack, pid, region, frame_address(frames, n));
	}

	return stack;
}

static Frames without_leaf(Frames frames)
{
	return (Frames){ frames.addresses + 1, frames.n - 1 };
}

/* Returns the ID of the stack without its leaf. */
static int add_callers(State *state, uint32_t pid, Space *space, Frames user, Frames kernel)
{
	bool in_kernel = kernel.n > 0;
	int *stack = memo_stack(&state->memo,
				&(Callers){
					.user_space = space,
					.kernel_space = &state->kernel,
					.user = in_kernel ? user : without_leaf(user),
					.kernel = in_kernel ? without_leaf(kernel) : kernel,
					.leaf_in_kernel = in_kernel,
				});

	if (!stack)
		return -ENOMEM;
	if (*stack >= 0)
		return *stack;

	*stack = add_user_frames(state, pid, space, user, in_kernel ? 0 : 1);
	for (size_t i = kernel.n; i-- > 1 && *stack >= 0;)
		*stack = add_kernel_frame(state, *stack, frame_address(kernel, i));

	return *stack;
}

static Space *find_space(const State *state, uint32_t pid, uint64_t time)
{
	return time < state->progress.blind_until ? NULL : processes_find(&state->processes, pid);
}

int ingest_stack(State *state, uint32_t pid, uint64_t time, Frames user, Frames kernel)
{
	Space *space = user.n == 0 ? NULL : find_space(state, pid, time);
	const Region *leaf = space && kernel.n == 0 ? space_find(space, user.addresses[0]) : NULL;
	int callers;

	if (kernel.n == 0 && !leaf)
		return profile_add_frame(state->profile, STACK_ROOT, OBJECT_UNKNOWN, 0);

	callers = add_callers(state, pid, space, user, kernel);
	if (callers < 0)
		return callers;

	return leaf ? add_user_frame(state, callers, pid, leaf, user.addresses[0]) :
		      add_kernel_frame(state, callers, kernel.addresses[0]);
}

/* For an address that is in no mapping the kernel takes the next one, and its offset wraps. */
static bool is_in_file(const SamplerPlace *place)
{
	return place->status == SAMPLER_PLACE_VALID && place->offset <= UINT32_MAX;
}

/* Records of mappings can be missing unnoticed, as from a CPU that has only just come up. */
static bool mappings_serve(const State *state, const SamplerRecord *record)
{
	const Space *space = find_space(state, record->header.pid, record->header.time);
	const Region *region = space ? space_find(space, record->user[0]) : NULL;
	const SamplerPlace *place = &record->places[0];
	const char *identity;
	char hex[HEX_SIZE];

	if (!region || !is_in_file(place))
		return region;

	identity = profile_string(state->profile,
				  profile_object(state->profile, region->object)->key.identity);
	text_hex(hex, place->build_id, sizeof(place->build_id));
	return record->user[0] - region->start + region->offset == place->offset &&
	       (startswith(identity, "inode-") || startswith(hex, identity));
}

/* Its file is known by its build ID alone, which then is its name too. */
static int add_place(State *state, int caller, uint32_t pid, const SamplerPlace *place,
		     bool is_caller)
{
	char hex[HEX_SIZE];
	int object;
	bool has_room = state->profile->strings.bytes.size <= STATE_MAX_STRING_BYTES;

	state->n_dropped += !has_room;
	if (!is_in_file(place) || !has_room)
		return profile_add_frame(state->profile, caller, OBJECT_UNKNOWN, 0);

	text_hex(hex, place->build_id, sizeof(place->build_id));
	object = profile_add_object(state->profile, OBJECT_FILE, hex, hex, 0);
	if (object < 0)
		return object;

	state->has_pathless_files |= profile_object(state->profile, object)->pid == 0;
	return add_user_frame(state, caller, pid, &(Region){ .object = object },
			      place->offset - is_caller);
}

int ingest_sampled_stack(State *state, const SamplerRecord *record)
{
	const SamplerHeader *header = &record->header;
	Frames kernel = { record->kernel, header->n_kernel },
	       user = { record->user, header->n_user };
	int stack = STACK_ROOT;
	size_t n = 1;

	if (user.n == 0 || header->n_places == 0 || mappings_serve(state, record))
		return ingest_stack(state, header->pid, header->time, user, kernel);

	/* The innermost may well be in no file, as in the vDSO. A caller that is ends the chain. */
	while (n < header->n_places && is_in_file(&record->places[n]))
		n++;
	while (n-- > 0 && stack >= 0)
		stack = add_place(state, stack, header->pid, &record->places[n], n > 0);

	for (size_t i = kernel.n; i-- > 0 && stack >= 0;)
		stack = add_kernel_frame(state, stack, frame_address(kernel, i));
	return stack;
}
