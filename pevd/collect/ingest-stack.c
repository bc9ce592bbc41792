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

/* What a user stack's outermost frame has for a caller. */
static int add_base(State *state, bool is_cut)
{
	int object =
		is_cut ? profile_add_object(state->profile, OBJECT_NAMED, CUT_FRAME_NAME, "", 0) :
			 0;

	return object <= 0 ? object : profile_add_frame(state->profile, STACK_ROOT, object, 0);
}

static int add_unknown(State *state, int caller)
{
	return caller < 0 ? caller : profile_add_frame(state->profile, caller, OBJECT_UNKNOWN, 0);
}

/* How many of the innermost frames lie in some mapping. */
static size_t count_mapped(const Space *space, Frames frames)
{
	const Region *region = NULL;
	size_t n = 0;

	while (space && n < frames.n &&
	       (region = find_near(space, region, frame_address(frames, n))))
		n++;

	return n;
}

/* Of the `n` that are mapped, all but the `first` innermost. */
static int add_user_frames(State *state, uint32_t pid, const Space *space, UserStack user, size_t n,
			   size_t first)
{
	int stack = add_base(state, user.kind == STACK_CUT);
	const Region *region = NULL;

	if (n == 0 && user.frames.n > 0)
		return add_unknown(state, stack);

	while (n-- > first && stack >= 0) {
		region = find_near(space, region, frame_address(user.frames, n));
		stack = add_user_frame(state, stack, pid, region, frame_address(user.frames, n));
	}

	return stack;
}

static Frames without_leaf(Frames frames)
{
	return (Frames){ frames.addresses + 1, frames.n - 1 };
}

/* Returns the ID of the stack without its leaf. A whole one is cut if a frame is in no mapping. */
static int add_callers(State *state, uint32_t pid, Space *space, UserStack *user, Frames kernel)
{
	bool in_kernel = kernel.n > 0;
	int *stack = memo_stack(
		&state->memo, &(Callers){
				      .user_space = space,
				      .kernel_space = &state->kernel,
				      .user = in_kernel ? user->frames : without_leaf(user->frames),
				      .kernel = in_kernel ? without_leaf(kernel) : kernel,
				      .leaf_in_kernel = in_kernel,
				      .kind = user->kind,
			      });
	size_t n_mapped;
	int unkept;

	if (!stack)
		return -ENOMEM;
	if (*stack >= 0)
		return *stack;

	n_mapped = count_mapped(space, user->frames);
	if (user->kind == STACK_WHOLE && n_mapped < user->frames.n) {
		user->kind = STACK_CUT;
		stack = &unkept;
	}

	*stack = add_user_frames(state, pid, space, *user, n_mapped, in_kernel ? 0 : 1);
	for (size_t i = kernel.n; i-- > 1 && *stack >= 0;)
		*stack = add_kernel_frame(state, *stack, frame_address(kernel, i));

	return *stack;
}

/* A walk that has got all the way bears out even the mappings of a time when records were lost. */
static Space *find_space(const Ingest *in, uint32_t pid, uint64_t time)
{
	return time < in->state->progress.blind_until && in->unwound.kind != STACK_WHOLE ?
		       NULL :
		       processes_find(&in->state->processes, in->unwound.is_in_init ? 1 : pid);
}

static void count_stack(const Ingest *in, bool is_whole)
{
	StackTally *tally = in->item.header.type == NOTE_OFF_CPU ? &in->state->stacks.sleeps :
								   &in->state->stacks.samples;

	if (in->unwound.kind != STACK_AS_GIVEN)
		*(is_whole ? &tally->whole : &tally->cut) += 1;
}

int ingest_stack(const Ingest *in, uint32_t pid, uint64_t time, Frames given, Frames kernel)
{
	UserStack user = in->unwound.kind == STACK_AS_GIVEN ?
				 (UserStack){ .frames = given, .kind = STACK_AS_GIVEN } :
				 in->unwound;
	Space *space = user.frames.n == 0 ? NULL : find_space(in, pid, time);
	const Region *leaf = space ? space_find(space, user.frames.addresses[0]) : NULL;
	State *state = in->state;
	int callers;

	if (user.kind == STACK_WHOLE_IN_PLACE || (user.kind == STACK_WHOLE && !leaf))
		user.kind = STACK_CUT;
	if (kernel.n == 0 && !leaf) {
		count_stack(in, false);
		return add_unknown(state, add_base(state, user.kind == STACK_CUT));
	}

	callers = add_callers(state, pid, space, &user, kernel);
	count_stack(in, user.kind == STACK_WHOLE);
	if (callers < 0)
		return callers;

	return kernel.n == 0 ? add_user_frame(state, callers, pid, leaf, user.frames.addresses[0]) :
			       add_kernel_frame(state, callers, kernel.addresses[0]);
}

/* Records of mappings can be missing unnoticed, as from a CPU that has only just come up. */
static bool mappings_serve(const Ingest *in, const SamplerRecord *record)
{
	const State *state = in->state;
	const Space *space = find_space(in, record->header.pid, record->header.time);
	const Region *region = space ? space_find(space, record->user[0]) : NULL;
	const SamplerPlace *place = sampler_place_in_file(record);
	const char *identity;
	char hex[HEX_SIZE];

	if (!region || !place)
		return region;

	identity = profile_string(state->profile,
				  profile_object(state->profile, region->object)->key.identity);
	text_hex(hex, place->build_id, sizeof(place->build_id));
	return record->user[0] - region->start + region->offset == place->offset &&
	       (startswith(identity, "inode-") || startswith(hex, identity));
}

/* Frames in the place's file, which is known by its build ID alone. That then is its name too. */
static int add_in_place(State *state, int stack, uint32_t pid, const SamplerPlace *place,
			Frames frames)
{
	Region region = { .start = frames.addresses[0], .offset = place->offset };
	char hex[HEX_SIZE];
	int object;

	text_hex(hex, place->build_id, sizeof(place->build_id));
	object = profile_add_object(state->profile, OBJECT_FILE, hex, hex, 0);
	if (object < 0)
		return object;

	region.object = object;
	state->has_pathless_files |= profile_object(state->profile, object)->pid == 0;
	for (size_t i = frames.n; i-- > 0 && stack >= 0;)
		stack = add_user_frame(state, stack, pid, &region, frame_address(frames, i));
	return stack;
}

int ingest_sampled_stack(const Ingest *in, const SamplerRecord *record)
{
	const SamplerHeader *header = &record->header;
	Frames kernel = { record->kernel, header->n_kernel },
	       user = { record->user, header->n_user };
	const SamplerPlace *place = sampler_place_in_file(record);
	bool is_whole = in->unwound.kind == STACK_WHOLE_IN_PLACE;
	State *state = in->state;
	int stack;

	if (user.n == 0 || header->n_places == 0 || (!is_whole && mappings_serve(in, record)))
		return ingest_stack(in, header->pid, header->time, user, kernel);

	if (state->profile->strings.bytes.size > STATE_MAX_STRING_BYTES) {
		state->n_dropped++;
		place = NULL;
	}

	is_whole &= place != NULL;
	count_stack(in, is_whole);
	stack = add_base(state, !is_whole && in->unwound.kind != STACK_AS_GIVEN);
	stack = place ? add_in_place(state, stack, header->pid, place,
				     is_whole ? in->unwound.frames :
						(Frames){ user.addresses, 1 }) :
			add_unknown(state, stack);

	for (size_t i = kernel.n; i-- > 0 && stack >= 0;)
		stack = add_kernel_frame(state, stack, frame_address(kernel, i));
	return stack;
}
