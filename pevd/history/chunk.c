/* SPDX-License-Identifier: GPL-2.0 */
#include "history/chunk.h"

#include "base/text.h"
#include "history/named.h"

int history_chunk_new(const char *boot_id, HistoryChunk **out)
{
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;

	if (strspn(boot_id, "0123456789abcdef") != BOOT_ID_SIZE - 1 || boot_id[BOOT_ID_SIZE - 1])
		return -EINVAL;

	c = calloc(1, sizeof(*c));
	if (!c || profile_new(&c->profile) < 0)
		return -ENOMEM;

	memcpy(c->boot_id, boot_id, BOOT_ID_SIZE);
	*out = TAKE_PTR(c);
	return 0;
}

HistoryChunk *history_chunk_free(HistoryChunk *c)
{
	if (!c)
		return NULL;

	profile_free(c->profile);
	arena_clear(&c->arena);
	free(c);
	return NULL;
}

int history_chunk_add_event(HistoryChunk *c, const HistoryEvent *event)
{
	FOR_EACH(other, c->events)
		if (streq(other->name, event->name))
			return (int)(other - c->events.items);
	if (c->events.n == HISTORY_MAX_EVENTS)
		return -E2BIG;

	list_add(&c->arena, &c->events,
		 { arena_copy(&c->arena, event->name),
		   arena_copy(&c->arena, event->definition ?: ""), event->flags, event->total });
	return c->arena.error ?: (int)c->events.n - 1;
}

/* `copies` has, by stack, the chunk's ID for it. `path` is spare room. */
static int add_stack(Profile *to, const Selection *s, uint32_t stack, uint32_t *copies,
		     Buffer *path)
{
	path->size = 0;
	for (uint32_t id = stack; id != STACK_ROOT && !copies[id];
	     id = profile_frame(s->profile, id).caller)
		buffer_put(path, &id, sizeof(id));
	if (path->error)
		return path->error;

	for (size_t n = path->size / sizeof(stack); n-- > 0;) {
		uint32_t id = ((const uint32_t *)path->data)[n];
		int r = s->namer->locate(s->namer->userdata, id);

		if (r >= 0)
			r = named_add_frame(to, copies[profile_frame(s->profile, id).caller],
					    selection_name(s, id),
					    s->namer->mappings->items[r].name,
					    selection_is_kernel(s, id));
		if (r < 0)
			return r;
		copies[id] = r;
	}

	return (int)copies[stack];
}

static int add_text(Profile *to, const Profile *from, uint32_t string)
{
	const char *bytes = profile_string(from, string ?: STRING_UNKNOWN);
	CLEANUP(freep) char *text = NULL;

	if (!text_is_escaped(bytes))
		bytes = text = text_escape(bytes);
	return bytes ? pool_add(&to->strings, bytes) : -ENOMEM;
}

static int add_entry(HistoryChunk *c, const Profile *p, const Entry *entry, struct EntryKey key)
{
	int task = add_text(c->profile, p, entry->key.task);
	int unit = add_text(c->profile, p, entry->key.unit);

	if (task < 0 || unit < 0)
		return -ENOMEM;

	key.task = task;
	key.unit = unit;
	key.cpu = entry->key.cpu;
	return profile_add_entry(c->profile, &key, entry->weight, entry->samples) < 0 ? -ENOMEM : 0;
}

int history_chunk_add_samples(HistoryChunk *c, uint32_t event, const Profile *p, const Query *query,
			      const FrameNamer *namer, HistorySliceOf slice_of, void *userdata)
{
	CLEANUP(freep) uint32_t *copies = calloc(p->stacks.n, sizeof(*copies));
	CLEANUP(selection_clear) Selection s = {};
	CLEANUP(buffer_clear) Buffer path = {};
	int r = copies ? selection_init_stacks(&s, p, query, namer) : -ENOMEM;

	for (uint32_t i = 0; r >= 0 && i < s.n_samples; i++) {
		const Sample *sample = &s.samples[i];
		int slice = slice_of(sample->entry, userdata);

		r = slice < 0 ? 0 : add_stack(c->profile, &s, sample->stack, copies, &path);
		if (r > 0)
			r = add_entry(c, p, sample->entry,
				      (struct EntryKey){ .stack = r,
							 .minute = slice + 1,
							 .event = event + 1 });
	}

	for (uint32_t i = 0; r >= 0 && i < p->entries.n; i++) {
		Entry entry = profile_entry(p, i);
		int slice = entry.key.event == event_cpu_total(query->event) &&
					    query_matches_time(query, &entry.key) ?
				    slice_of(&entry, userdata) :
				    -1;

		r = slice < 0 ? 0 : named_add_folded(c->profile);
		if (r > 0)
			r = add_entry(c, p, &entry,
				      (struct EntryKey){ .stack = r,
							 .minute = slice + 1,
							 .event = event_cpu_total(event + 1) });
	}

	return MIN(r, 0);
}

static void add(int64_t *sum, int64_t number)
{
	*sum = history_add(*sum, number);
}

void history_tally_add(Arena *arena, HistoryTally *sum, const HistoryTally *from, bool is_first)
{
	bool has_cpus = from->per_cpu.n > 0 && (is_first || sum->per_cpu.n > 0);

	if (known(sum->count) && known(from->count))
		add(&sum->count, from->count);
	else
		sum->count = UNKNOWN;
	add(&sum->lost, from->lost);
	add(&sum->unlisted, from->unlisted);
	add(&sum->unwatched, from->unwatched);

	while (has_cpus && sum->per_cpu.n < from->per_cpu.n && !arena->error)
		list_add(arena, &sum->per_cpu, 0);
	if (!has_cpus || arena->error)
		sum->per_cpu.n = 0;
	for (size_t cpu = 0; cpu < MIN(sum->per_cpu.n, from->per_cpu.n); cpu++)
		add(&sum->per_cpu.items[cpu], from->per_cpu.items[cpu]);
}

BootHit history_hit_copy(Arena *arena, const BootHit *hit)
{
	BootHit copy = { hit->name, hit->time, hit->cpu, {} };

	FOR_EACH(field, hit->fields)
		list_add(arena, &copy.fields,
			 { arena_copy(arena, field->name),
			   { arena_copy(arena, field->value.text), field->value.is_number } });
	return copy;
}
