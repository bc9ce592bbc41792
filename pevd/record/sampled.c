/* SPDX-License-Identifier: GPL-2.0 */
#include "record/sampled.h"

#include "base/text.h"

typedef struct Row {
	struct RowKey {
		int32_t event, phase, call, task, unit, cpu, initcall;
		uint32_t serial; /* keeps the last samples apart */
	} key;
	uint64_t weight, samples, time;
} Row;

/* A call and its place. Where a place keeps no offset, the calls in one function are one. */
typedef struct Site {
	struct SiteKey {
		int32_t caller, name, mapping, kernel;
		int64_t offset;
	} key;
} Site;

typedef struct Writer {
	bool is_last;
	Pool names;
	Table sites, rows;
	uint32_t *copies; /* by stack: the position of its site plus 1, or 0 */
	Buffer path;
	/* The positions in `names`, plus 1, of the profile's strings and of the frames' names. */
	Buffer strings, frames;
} Writer;

static void writer_clear(Writer *w)
{
	pool_clear(&w->names);
	table_clear(&w->sites);
	free(w->copies);
	table_clear(&w->rows);
	buffer_clear(&w->path);
	buffer_clear(&w->strings);
	buffer_clear(&w->frames);
}

static int add_name(Writer *w, Buffer *copies, uint32_t id, const char *bytes)
{
	CLEANUP(freep) char *text = NULL;
	int position;

	while (copies->size <= id * sizeof(int32_t) && !copies->error)
		buffer_put(copies, (int32_t[256]){}, 256 * sizeof(int32_t));
	if (copies->error)
		return copies->error;

	if (!text_is_escaped(bytes))
		bytes = text = text_escape(bytes);
	position = bytes ? pool_add(&w->names, bytes) : -ENOMEM;
	((int32_t *)copies->data)[id] = position + 1;
	return position;
}

/* Returns the position of a string of that pool. Each is escaped and looked up only once. */
static inline int copy_name(Writer *w, Buffer *copies, const Pool *from, uint32_t id)
{
	int32_t copy = id < copies->size / sizeof(copy) ? ((int32_t *)copies->data)[id] : 0;

	return copy > 0 ? copy - 1 : add_name(w, copies, id, pool_get(from, id));
}

/* Its caller has been copied. */
static int copy_frame(Writer *w, const Selection *s, uint32_t stack)
{
	Frame frame = profile_frame(s->profile, stack);
	struct SiteKey key = {
		.caller = (int32_t)w->copies[frame.caller] - 1,
		.name = copy_name(w, &w->frames, s->names, selection_name_id(s, stack)),
		.mapping = s->namer->locate(s->namer->userdata, stack),
		.kernel = selection_is_kernel(s, stack),
	};

	if (key.name < 0 || key.mapping < 0)
		return -ENOMEM;

	key.offset = mapping_kept_offset(&s->namer->mappings->items[key.mapping], frame.offset);
	return TABLE_ADD(&w->sites, Site, &key);
}

/* Returns the position of the stack's innermost call, or a negative number. */
static int copy_stack(Writer *w, const Selection *s, uint32_t stack)
{
	w->path.size = 0;
	for (uint32_t id = stack; id != STACK_ROOT && !w->copies[id];
	     id = profile_frame(s->profile, id).caller) {
		uint32_t *next = buffer_extend(&w->path, sizeof(id));

		if (!next)
			return -ENOMEM;
		*next = id;
	}

	for (size_t n = w->path.size / sizeof(stack); n-- > 0;) {
		uint32_t id = ((const uint32_t *)w->path.data)[n];
		int copy = copy_frame(w, s, id);

		if (copy < 0)
			return copy;
		w->copies[id] = copy + 1;
	}

	return (int)w->copies[stack] - 1;
}

static int add_sample(Writer *w, const Selection *s, const Sample *sample, int event)
{
	const struct EntryKey *entry = &sample->entry->key;
	const Pool *strings = &s->profile->strings;
	struct RowKey key = {
		.event = event,
		.phase = entry->phase,
		.call = copy_stack(w, s, sample->stack),
		.task = copy_name(w, &w->strings, strings, entry->task ?: STRING_UNKNOWN),
		.unit = copy_name(w, &w->strings, strings, entry->unit),
		.cpu = entry->cpu == CPU_FOLDED ? -1 : entry->cpu,
		.initcall = (int32_t)entry->initcall - 1,
		.serial = w->is_last ? w->rows.n : 0,
	};
	int position = key.call < 0 || key.task < 0 || key.unit < 0 ?
			       -ENOMEM :
			       TABLE_ADD(&w->rows, Row, &key);
	Row *row;

	if (position < 0)
		return position;

	row = table_at(&w->rows, position);
	row->weight += sample->entry->weight;
	row->samples += sample->entry->samples;
	row->time = entry->address;
	return 0;
}

static int add_event(Writer *w, const Profile *p, Query query, int event, const FrameNamer *namer)
{
	CLEANUP(selection_clear) Selection s = {};
	int r;

	query.phases.last = w->is_last ? PHASE_RUNTIME : PHASE_USERSPACE;
	r = selection_init_stacks(&s, p, &query, namer);
	for (uint32_t i = 0; i < s.n_samples && r == 0; i++)
		r = add_sample(w, &s, &s.samples[i], event);

	return r;
}

static void hand_over_calls(const Writer *w, const BootMappings *mappings, Arena *arena,
			    BootProfile *out)
{
	for (uint32_t i = 0; i < pool_size(&w->names); i++)
		list_add(arena, &out->names, arena_copy(arena, pool_get(&w->names, i)));
	FOR_EACH(mapping, *mappings)
		list_add(arena, &out->mappings, mapping_copy(arena, mapping));

	out->calls.items = arena_reserve(arena, NULL, w->sites.n, sizeof(BootCall));
	out->places.items = arena_reserve(arena, NULL, w->sites.n, sizeof(BootPlace));
	for (uint32_t i = 0; !arena->error && i < w->sites.n; i++) {
		const struct SiteKey *site = table_at(&w->sites, i);

		out->calls.items[out->calls.n++] =
			(BootCall){ site->caller, site->name, site->kernel };
		out->places.items[out->places.n++] = (BootPlace){ site->mapping, site->offset };
	}
}

static void hand_over_samples(const Writer *w, Arena *arena, BootProfile *out)
{
	out->samples.items = arena_reserve(arena, NULL, w->rows.n, sizeof(BootSample));
	for (; out->samples.items && out->samples.n < w->rows.n; out->samples.n++) {
		const Row *row = table_at(&w->rows, out->samples.n);
		const struct RowKey *key = &row->key;

		out->samples.items[out->samples.n] = (BootSample){ key->event,
								   key->phase,
								   key->call,
								   key->task,
								   key->unit,
								   key->cpu,
								   key->initcall,
								   (int64_t)row->weight,
								   (int64_t)row->samples };
	}
}

/* It leaves the samples in the writer. */
static int write_profile(Writer *w, const Profile *p, const Query *queries, size_t n,
			 const FrameNamer *namer, Arena *arena, BootProfile *out)
{
	w->sites = TABLE_OF(Site);
	w->rows = TABLE_OF(Row);
	pool_init(&w->names);
	w->copies = calloc(p->stacks.n, sizeof(*w->copies));
	if (!w->copies || table_reserve(&w->sites, p->stacks.n) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++) {
		int r = add_event(w, p, queries[i], (int)i, namer);

		if (r < 0)
			return r;
		list_add(arena, &out->events, arena_escape(arena, queries[i].event_name));
	}

	hand_over_calls(w, namer->mappings, arena, out);
	return 0;
}

int boot_add_samples(Boot *boot, const Profile *p, const Query *queries, size_t n,
		     const FrameNamer *namer)
{
	CLEANUP(writer_clear) Writer w = {};
	Arena *arena = &boot->arenas[PART_PROFILE];
	int r = write_profile(&w, p, queries, n, namer, arena, &boot->profile);

	if (r == 0)
		hand_over_samples(&w, arena, &boot->profile);
	return r ?: arena->error;
}

static int compare_times(const void *a, const void *b)
{
	const LastSample *x = a, *y = b;

	return COMPARE(x->time, y->time) ?: COMPARE(x->cpu, y->cpu);
}

int boot_add_last_samples(Boot *boot, const Profile *p, const Query *queries, size_t n,
			  const FrameNamer *namer)
{
	CLEANUP(writer_clear) Writer w = { .is_last = true };
	Arena *arena = &boot->arenas[PART_LAST];
	int r = write_profile(&w, p, queries, n, namer, arena, &boot->last.profile);

	for (uint32_t i = 0; r == 0 && i < w.rows.n; i++) {
		const Row *row = table_at(&w.rows, i);
		const struct RowKey *key = &row->key;

		list_add(arena, &boot->last.samples,
			 { (int64_t)row->time, key->event, key->phase, key->call, key->task,
			   key->unit, key->cpu, (int64_t)row->weight });
	}

	list_sort(boot->last.samples, compare_times);
	return r ?: arena->error;
}
