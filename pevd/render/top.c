/* SPDX-License-Identifier: GPL-2.0 */
#include "render/top.h"

#include "path/sleeps.h"

/* The tracer's frames lie within __schedule(), and are few. */
#define MAX_TRACER_DEPTH 8

static uint32_t caller_of(const Selection *s, uint32_t stack)
{
	return profile_frame(s->profile, stack).caller;
}

static bool is_in_kernel(const Selection *s, uint32_t stack)
{
	return stack != STACK_ROOT && selection_is_kernel(s, stack);
}

static uint32_t skip_tracer(const Selection *s, uint32_t leaf)
{
	uint32_t stack = leaf;

	for (int depth = 0; depth < MAX_TRACER_DEPTH && is_in_kernel(s, stack); depth++) {
		if (streq(selection_name(s, stack), "__schedule"))
			return stack;
		stack = caller_of(s, stack);
	}

	return leaf;
}

/* Every sleep ends in the scheduler. This finds the function that wanted it. */
static uint32_t find_sleeper(const Selection *s, uint32_t stack, const char **words)
{
	stack = skip_tracer(s, stack);
	while (is_in_kernel(s, stack) && sleep_frame_is_generic(selection_name(s, stack), words))
		stack = caller_of(s, stack);

	return stack;
}

static int add_object(Ranking *r, const Selection *s, uint32_t stack, uint64_t weight)
{
	int position = s->namer->locate(s->namer->userdata, stack);
	const char *name;

	if (position < 0)
		return position;

	name = s->namer->mappings->items[position].name;
	return ranking_add(r, name[0] == '/' && basename(name)[0] ? basename(name) : name, weight);
}

static int add_sample(Ranking *r, const Selection *s, const Sample *sample, RankBy by)
{
	bool is_sleep = s->query->counts_ns && streq(s->query->event_name, OFF_CPU_EVENT);
	CLEANUP(buffer_clear) Buffer text = {};
	uint64_t weight = sample->entry->weight;
	const char *words = NULL;
	uint32_t stack = is_sleep ? find_sleeper(s, sample->stack, &words) : sample->stack;

	if (stack == STACK_ROOT || streq(selection_name(s, stack), CUT_FRAME_NAME))
		return ranking_add(r, profile_string(s->profile, STRING_UNKNOWN), weight);
	if (by == RANK_BY_OBJECT)
		return add_object(r, s, stack, weight);
	if (!words)
		return ranking_add(r, selection_name(s, stack), weight);

	buffer_printf(&text, "%s (%s)", selection_name(s, stack), words);
	return text.error ?: ranking_add(r, (const char *)text.data, weight);
}

int top_rank(Ranking *r, const Profile *p, const Query *q, const FrameNamer *namer, RankBy by)
{
	CLEANUP(selection_clear) Selection s = {};
	int error;

	if (!rank_by_needs_names(by))
		return ranking_add_profile(r, p, q, by);

	error = selection_init_stacks(&s, p, q, namer);
	for (uint32_t i = 0; i < s.n_samples && error == 0; i++)
		error = add_sample(r, &s, &s.samples[i], by);

	return error;
}
