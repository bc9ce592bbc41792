/* SPDX-License-Identifier: GPL-2.0 */
#include "render/boot-profile.h"

/*
 * Sets stacks[i + 1] to the ID of call i, so that a caller of -1 finds STACK_ROOT. Each frame's object
 * is named as the frame is, and has the position of its mapping for a size.
 */
static int add_calls(Profile *p, const BootProfile *from, uint32_t *stacks)
{
	for (size_t i = 0; i < from->calls.n; i++) {
		const BootCall *call = &from->calls.items[i];
		BootPlace place = from->places.n > 0 ? from->places.items[i] :
						       (BootPlace){ call->kernel, -1 };
		int r = profile_add_object(p, call->kernel ? OBJECT_KSYMBOL : OBJECT_NAMED,
					   from->names.items[call->name], "", place.mapping);

		if (r >= 0)
			r = profile_add_frame(p, stacks[call->caller + 1], r, place.offset);
		if (r < 0)
			return r;
		stacks[i + 1] = r;
	}

	return 0;
}

/* An older record tells only whether a call was in the kernel. */
static int add_mappings(BootStacks *s, const BootProfile *from)
{
	if (from->places.n == 0) {
		list_add(&s->arena, &s->mappings, { "[unknown]", NULL, UNKNOWN, UNKNOWN, UNKNOWN });
		list_add(&s->arena, &s->mappings, { "[kernel]", NULL, UNKNOWN, UNKNOWN, UNKNOWN });
		return s->arena.error;
	}

	FOR_EACH(mapping, from->mappings)
		list_add(&s->arena, &s->mappings, mapping_copy(&s->arena, mapping));
	return s->arena.error;
}

static int add_sample(Profile *p, const BootSample *sample, Names names, const uint32_t *stacks)
{
	int task = pool_add(&p->strings, names.items[sample->task]);
	int unit = pool_add(&p->strings, names.items[sample->unit]);
	struct EntryKey key = {
		.stack = stacks[sample->call + 1],
		.task = task,
		.unit = unit,
		.event = sample->event + 1,
		.cpu = sample->cpu < 0 ? CPU_FOLDED : sample->cpu,
		.phase = sample->phase,
		.initcall = sample->initcall + 1,
	};

	if (task < 0 || unit < 0)
		return -ENOMEM;

	return profile_add_entry(p, &key, sample->weight, sample->samples);
}

static const struct ObjectKey *object_of(const BootStacks *s, uint32_t stack)
{
	return &profile_object(s->profile, profile_frame(s->profile, stack).object)->key;
}

static int name_frame(void *userdata, uint32_t stack)
{
	BootStacks *s = userdata;

	return pool_add(&s->names,
			profile_string(s->profile, object_of(s, stack)->name ?: STRING_UNKNOWN));
}

static int locate_frame(void *userdata, uint32_t stack)
{
	return (int)object_of(userdata, stack)->size;
}

int boot_stacks_init(BootStacks *s, const Boot *boot)
{
	const BootProfile *from = &boot->profile;
	CLEANUP(freep) uint32_t *stacks = calloc(from->calls.n + 1, sizeof(*stacks));
	int r;

	*s = (BootStacks){ .namer = { name_frame, locate_frame, s, &s->names, &s->mappings } };
	pool_init(&s->names);
	if (!stacks)
		return -ENOMEM;

	r = profile_new(&s->profile)	  ?:
		    add_mappings(s, from) ?:
					    add_calls(s->profile, from, stacks);
	for (size_t i = 0; i < from->samples.n && r >= 0; i++)
		r = add_sample(s->profile, &from->samples.items[i], from->names, stacks);

	return MIN(r, 0);
}

void boot_stacks_clear(BootStacks *s)
{
	s->profile = profile_free(s->profile);
	pool_clear(&s->names);
	arena_clear(&s->arena);
}

Query query_of_boot(const Boot *boot, const char *event, PhaseRange phases)
{
	Query query = query_of_event(boot_sampled_event(boot, event) + 1);
	const BootEvent *known_event = boot_event(boot, event);
	const char *definition = known_event ? known_event->definition ?: "" : "";

	query.event_name = event;
	query.counts_ns = streq(event, OFF_CPU_EVENT) || boot_event_counts_ns(known_event);
	query.is_tracepoint = definition[strcspn(definition, ":,")] == ':' &&
			      !startswith(definition, "ftrace:");
	query.phases = phases;

	FOR_EACH(phase, boot->phases) {
		if (phase->phase <= phases.last)
			query.to_ns = MAX(
				known(phase->counted_until) ? phase->counted_until : phase->end, 0);
		if (phase->phase < phases.first)
			query.from_ns = query.to_ns;
	}

	return query;
}

int boot_stacks_export(const BootStacks *s, const Query *query, Exporter *exporter, Buffer *out)
{
	CLEANUP(selection_clear) Selection selection = {};
	char *data = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&data, &size);
	int r;

	if (!file)
		return -ENOMEM;

	r = selection_init(&selection, s->profile, query, &s->namer) ?: exporter(&selection, file);
	if (r == 0 && ferror(file))
		r = -ENOMEM;
	if (fclose(file) != 0 || !data)
		r = -ENOMEM;

	*out = (Buffer){ .data = (uint8_t *)data, .size = size, .capacity = size };
	return r;
}
