/* SPDX-License-Identifier: GPL-2.0 */
#include "model/selection.h"

#include "base/text.h"

#define MAX_PROBE_DEPTH 8

bool selection_is_kernel(const Selection *s, uint32_t stack)
{
	const Profile *p = s->profile;
	ObjectKind kind = profile_object(p, profile_frame(p, stack).object)->key.kind;

	return kind == OBJECT_KERNEL || kind == OBJECT_MODULE || kind == OBJECT_MODULE_INIT ||
	       kind == OBJECT_KSYMBOL;
}

/* A task can give itself an empty name, which no format can show. */
static int add_task(Selection *s, uint32_t string)
{
	CLEANUP(freep)
	char *text = text_escape(profile_string(s->profile, string ?: STRING_UNKNOWN));

	return text ? pool_add(&s->tasks, text) : -ENOMEM;
}

static int add_samples(Selection *s)
{
	const Profile *p = s->profile;
	CLEANUP(freep) int *tasks = calloc(pool_size(&p->strings), sizeof(*tasks)); /* plus 1 */

	if (!tasks)
		return -ENOMEM;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry *entry = &s->entries[s->n_samples];
		int *task;

		*entry = profile_entry(p, i);
		if (!query_matches(s->query, p, entry))
			continue;

		task = &tasks[entry->key.task];
		*task = *task ?: add_task(s, entry->key.task) + 1;
		if (*task <= 0)
			return -ENOMEM;

		s->samples[s->n_samples++] = (Sample){ entry, entry->key.stack, .task = *task - 1 };
		s->weight += entry->weight;
	}

	return 0;
}

static bool is_probe(const char *name)
{
	static const char *const prefixes[] = { "__traceiter_", "perf_trace_", "__bpf_trace_",
						"bpf_trace_run", "bpf_get_stack" };

	for (size_t i = 0; i < ELEMENTSOF(prefixes); i++)
		if (startswith(name, prefixes[i]))
			return true;

	return startswith(name, "bpf_prog_") && strstr(name, "_pevd_");
}

/*
 * A tracepoint's stack ends in the code that ran its probes. Of interest is who fired it. A probe that
 * is a BPF program may have no name, but then what called it has. Where the compiler did not inline
 * the tracepoint, its function trace_NAME() lies between the two.
 */
static uint32_t skip_probe(const Selection *s, uint32_t id)
{
	uint32_t next = id;

	for (int depth = 0; s->query->is_tracepoint && depth < MAX_PROBE_DEPTH; depth++) {
		uint32_t at = next;
		const char *name;

		next = profile_frame(s->profile, at).caller;
		if (next == STACK_ROOT || !selection_is_kernel(s, at))
			break;

		name = selection_name(s, at);
		if (at == id && startswith(name, "trace_"))
			return next;
		if (is_probe(name))
			id = next;
		else if (depth > 0)
			break;
	}

	return id;
}

/* Only the stacks in use are named, so a narrow query opens few files. */
static int name_frames(Selection *s)
{
	const Profile *p = s->profile;
	uint32_t *names = s->frame_names, first = p->stacks.n, last = 0;

	for (uint32_t i = 0; i < s->n_samples; i++)
		for (uint32_t id = s->samples[i].stack; id != STACK_ROOT && !names[id];
		     id = profile_frame(p, id).caller) {
			names[id] = UINT32_MAX;
			first = MIN(first, id);
			last = MAX(last, id);
		}

	for (uint32_t id = first; id <= last; id++) {
		int name = names[id] ? s->namer->name(s->namer->userdata, id) : -1;

		if (names[id] && name < 0)
			return name;
		names[id] = name + 1;
	}

	for (uint32_t i = 0; i < s->n_samples; i++)
		s->samples[i].stack = skip_probe(s, s->samples[i].stack);

	return 0;
}

static int add_calls(Selection *s)
{
	const Profile *p = s->profile;
	CLEANUP(freep) uint32_t *calls = calloc(p->stacks.n, sizeof(*calls));

	if (!calls || table_add(&s->calls, &(struct CallKey){ CALL_ROOT, UINT32_MAX }) < 0)
		return -ENOMEM;

	for (uint32_t id = 1; id < p->stacks.n; id++) {
		struct CallKey key;
		int call;

		if (!s->frame_names[id])
			continue;

		key = (struct CallKey){ calls[profile_frame(p, id).caller],
					selection_name_id(s, id) };
		call = TABLE_ADD(&s->calls, Call, &key);
		if (call < 0)
			return call;

		((Call *)table_at(&s->calls, call))->kernel = selection_is_kernel(s, id);
		calls[id] = call;
	}

	for (uint32_t i = 0; i < s->n_samples; i++)
		s->samples[i].call = calls[s->samples[i].stack];

	return 0;
}

int selection_init_stacks(Selection *s, const Profile *p, const Query *q, const FrameNamer *namer)
{
	*s = (Selection){
		.profile = p,
		.query = q,
		.namer = namer,
		.names = namer->names,
		.frame_names = calloc(p->stacks.n, sizeof(uint32_t)),
		.calls = TABLE_OF(Call),
		.samples = reallocarray(NULL, p->entries.n + 1, sizeof(Sample)),
		.entries = reallocarray(NULL, p->entries.n + 1, sizeof(Entry)),
	};
	pool_init(&s->tasks);
	if (!s->frame_names || !s->samples || !s->entries)
		return -ENOMEM;

	return add_samples(s) ?: name_frames(s);
}

int selection_init(Selection *s, const Profile *p, const Query *q, const FrameNamer *namer)
{
	return selection_init_stacks(s, p, q, namer) ?: add_calls(s);
}

void selection_clear(Selection *s)
{
	pool_clear(&s->tasks);
	table_clear(&s->calls);
	free(TAKE_PTR(s->frame_names));
	free(TAKE_PTR(s->samples));
	free(TAKE_PTR(s->entries));
}

int selection_totals(const Selection *s, Table *totals)
{
	for (uint32_t i = 0; i < s->n_samples; i++) {
		const Sample *sample = &s->samples[i];
		int id = table_add(totals, &(struct TotalKey){ sample->task, sample->call });

		if (id < 0)
			return id;
		((Total *)table_at(totals, id))->weight += sample->entry->weight;
	}

	return 0;
}

size_t selection_path(const Selection *s, uint32_t call, Buffer *path)
{
	path->size = 0;
	for (; call != CALL_ROOT; call = selection_call(s, call)->key.caller)
		buffer_put(path, &call, sizeof(call));

	return path->size / sizeof(call);
}
