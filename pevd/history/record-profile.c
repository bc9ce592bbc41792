/* SPDX-License-Identifier: GPL-2.0 */
/* Turns a record's "profile" into the model's, which the exports are written from. */
#include "base/log.h"
#include "history/record-format.h"

/* Sets stacks[i + 1] to the ID of call i, so that a caller of -1 finds STACK_ROOT. */
static int add_calls(Profile *p, json_object *calls, json_object *names, uint32_t *stacks)
{
	for (size_t i = 0; i < json_length(calls); i++) {
		json_object *call = json_at(calls, i);
		ObjectKind kind = number_at(call, CALL_KERNEL) ? OBJECT_KSYMBOL : OBJECT_NAMED;
		int r = profile_add_object(p, kind, name_at(names, call, CALL_NAME), "", 0);

		if (r >= 0)
			r = profile_add_frame(p, stacks[number_at(call, CALL_CALLER) + 1], r, 0);
		if (r < 0)
			return r;
		stacks[i + 1] = r;
	}

	return 0;
}

static int add_sample(Profile *p, json_object *sample, json_object *names, const uint32_t *stacks)
{
	int task = pool_add(&p->strings, name_at(names, sample, SAMPLE_TASK));
	int unit = pool_add(&p->strings, name_at(names, sample, SAMPLE_UNIT));
	int64_t cpu = number_at(sample, SAMPLE_CPU);
	struct EntryKey key = {
		.stack = stacks[number_at(sample, SAMPLE_CALL) + 1],
		.task = task,
		.unit = unit,
		.event = number_at(sample, SAMPLE_EVENT) + 1,
		.cpu = cpu < 0 ? CPU_FOLDED : cpu,
		.phase = number_at(sample, SAMPLE_PHASE),
		.initcall = number_at(sample, SAMPLE_INITCALL) + 1,
	};

	if (task < 0 || unit < 0)
		return -ENOMEM;

	return profile_add_entry(p, &key, number_at(sample, SAMPLE_WEIGHT),
				 number_at(sample, SAMPLE_SAMPLES));
}

int boot_record_profile(const BootRecord *record, Profile **out)
{
	json_object *json = json_get(record->json, "profile"), *names = json_get(json, "names");
	json_object *calls = json_get(json, "calls"), *samples = json_get(json, "samples");
	CLEANUP(freep) uint32_t *stacks = calloc(json_length(calls) + 1, sizeof(*stacks));
	CLEANUP(profile_freep) Profile *p = NULL;
	int r = stacks ? profile_new(&p) : -ENOMEM;

	if (r >= 0)
		r = add_calls(p, calls, names, stacks);
	for (size_t i = 0; i < json_length(samples) && r >= 0; i++)
		r = add_sample(p, json_at(samples, i), names, stacks);
	if (r < 0)
		return log_error_errno(r, "Cannot read the profile of %s", record->path);

	*out = TAKE_PTR(p);
	return 0;
}

uint16_t boot_record_event_id(const BootRecord *record, const char *name)
{
	json_object *events = json_get(json_get(record->json, "profile"), "events");

	for (size_t i = 0; i < json_length(events); i++)
		if (streq(json_object_get_string(json_at(events, i)), name))
			return i + 1;

	return 0;
}
