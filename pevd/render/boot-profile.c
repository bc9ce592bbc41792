/* SPDX-License-Identifier: GPL-2.0 */
#include "render/boot-profile.h"

/* Sets stacks[i + 1] to the ID of call i, so that a caller of -1 finds STACK_ROOT. */
static int add_calls(Profile *p, const BootProfile *from, uint32_t *stacks)
{
	FOR_EACH(call, from->calls) {
		int r = profile_add_object(p, call->kernel ? OBJECT_KSYMBOL : OBJECT_NAMED,
					   from->names.items[call->name], "", 0);

		if (r >= 0)
			r = profile_add_frame(p, stacks[call->caller + 1], r, 0);
		if (r < 0)
			return r;
		stacks[call - from->calls.items + 1] = r;
	}

	return 0;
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

int profile_of_boot(const Boot *boot, Profile **out)
{
	const BootProfile *from = &boot->profile;
	CLEANUP(freep) uint32_t *stacks = calloc(from->calls.n + 1, sizeof(*stacks));
	CLEANUP(profile_freep) Profile *p = NULL;
	int r = stacks ? profile_new(&p) : -ENOMEM;

	if (r >= 0)
		r = add_calls(p, from, stacks);
	for (size_t i = 0; i < from->samples.n && r >= 0; i++)
		r = add_sample(p, &from->samples.items[i], from->names, stacks);
	if (r < 0)
		return r;

	*out = TAKE_PTR(p);
	return 0;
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

typedef struct ObjectNames {
	const Profile *profile;
	Pool names;
} ObjectNames;

static void object_names_clear(ObjectNames *n)
{
	pool_clear(&n->names);
}

static int name_frame(void *userdata, uint32_t stack)
{
	ObjectNames *n = userdata;
	const Object *object = profile_object(n->profile, profile_frame(n->profile, stack).object);

	return pool_add(&n->names, profile_string(n->profile, object->key.name ?: STRING_UNKNOWN));
}

int boot_profile_export(const Profile *p, const Query *query, Exporter *exporter, Buffer *out)
{
	CLEANUP(object_names_clear) ObjectNames names = { .profile = p };
	CLEANUP(selection_clear) Selection selection = {};
	char *data = NULL;
	size_t size = 0;
	FILE *file = open_memstream(&data, &size);
	int r;

	if (!file)
		return -ENOMEM;

	pool_init(&names.names);
	r = selection_init(&selection, p, query, &(FrameNamer){ name_frame, &names, &names.names }) ?:
		    exporter(&selection, file);
	if (r == 0 && ferror(file))
		r = -ENOMEM;
	if (fclose(file) != 0 || !data)
		r = -ENOMEM;

	*out = (Buffer){ .data = (uint8_t *)data, .size = size, .capacity = size };
	return r;
}
