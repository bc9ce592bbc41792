/* SPDX-License-Identifier: GPL-2.0 */
#include "model/selection.h"

#include "base/text.h"

#define MAX_PROBE_DEPTH 8

static bool is_kernel(const Profile *p, Frame frame)
{
	ObjectKind kind = profile_object(p, frame.object)->key.kind;

	return kind == OBJECT_KERNEL || kind == OBJECT_MODULE || kind == OBJECT_MODULE_INIT ||
	       kind == OBJECT_KSYMBOL;
}

static int add_samples(Selection *s)
{
	const Profile *p = s->profile;

	for (uint32_t i = 0; i < p->entries.n; i++) {
		Entry *entry = &s->entries[s->n_samples];
		CLEANUP(freep) char *text = NULL;
		int task;

		*entry = profile_entry(p, i);
		if (!query_matches(s->query, p, entry))
			continue;

		/* A task can give itself an empty name, which no format can show. */
		text = text_escape(profile_string(p, entry->key.task ?: STRING_UNKNOWN));
		task = text ? pool_add(&s->tasks, text) : -ENOMEM;
		if (task < 0)
			return task;

		s->samples[s->n_samples++] = (Sample){ .entry = entry, .task = task };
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
		const Call *call = selection_call(s, next);
		bool is_leaf = next == id;
		const char *name;

		next = call->key.caller;
		if (!call->kernel || next == CALL_ROOT)
			break;

		name = pool_get(s->names, call->key.name);
		if (is_leaf && startswith(name, "trace_"))
			return next;
		if (is_probe(name))
			id = next;
		else if (depth > 0)
			break;
	}

	return id;
}

/* Only the stacks in use are named, so a narrow query opens few files. */
static int add_calls(Selection *s, const FrameNamer *namer)
{
	const Profile *p = s->profile;
	CLEANUP(freep) uint32_t *calls = calloc(p->stacks.n, sizeof(*calls));
	CLEANUP(freep) bool *used = calloc(p->stacks.n, sizeof(*used));

	if (!calls || !used || table_add(&s->calls, &(struct CallKey){ CALL_ROOT, UINT32_MAX }) < 0)
		return -ENOMEM;

	for (uint32_t i = 0; i < s->n_samples; i++)
		for (uint32_t id = s->samples[i].entry->key.stack; id != STACK_ROOT && !used[id];
		     id = profile_frame(p, id).caller)
			used[id] = true;

	for (uint32_t id = 1; id < p->stacks.n; id++) {
		Frame frame = profile_frame(p, id);
		int name, call;

		if (!used[id])
			continue;

		name = namer->name(namer->userdata, id);
		if (name < 0)
			return name;

		call = table_add(&s->calls, &(struct CallKey){ calls[frame.caller], name });
		if (call < 0)
			return call;

		((Call *)table_at(&s->calls, call))->kernel = is_kernel(p, frame);
		calls[id] = call;
	}

	for (uint32_t i = 0; i < s->n_samples; i++)
		s->samples[i].call = skip_probe(s, calls[s->samples[i].entry->key.stack]);

	return 0;
}

int selection_init(Selection *s, const Profile *p, const Query *q, const FrameNamer *namer)
{
	*s = (Selection){
		.profile = p,
		.query = q,
		.names = namer->names,
		.calls = TABLE_OF(Call),
		.samples = calloc(p->entries.n + 1, sizeof(Sample)),
		.entries = calloc(p->entries.n + 1, sizeof(Entry)),
	};
	pool_init(&s->tasks);
	if (!s->samples || !s->entries)
		return -ENOMEM;

	return add_samples(s) ?: add_calls(s, namer);
}

void selection_clear(Selection *s)
{
	pool_clear(&s->tasks);
	table_clear(&s->calls);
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
