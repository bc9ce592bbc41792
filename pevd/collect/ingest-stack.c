/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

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

int ingest_stack(State *state, uint32_t pid, uint64_t time, Frames user, Frames kernel)
{
	bool blind = time < state->progress.blind_until || user.n == 0;
	Space *space = blind ? NULL : processes_find(&state->processes, pid);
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
