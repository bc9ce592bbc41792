/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "tool.h"

#define MAX_WORDS 32

typedef struct Describer {
	const char *folder;
	HistoryLimits limits;
	HistoryChunk *chunk;
} Describer;

static void describer_clear(Describer *d)
{
	history_chunk_free(d->chunk);
}

static int64_t number(const char *word)
{
	return word ? strtoll(word, NULL, 10) : 0;
}

static int add_event(HistoryChunk *c, char **w)
{
	static const char *const flags[] = { "ns", "sampled", "recorded", "tracepoint" };
	HistoryEvent event = { w[0], w[2], .total = w[3] ? number(w[3]) : UNKNOWN };

	for (size_t i = 0; i < ELEMENTSOF(flags); i++)
		event.flags |= strstr(w[1], flags[i]) ? 1 << i : 0;
	return history_chunk_add_event(c, &event);
}

static int add_slice(HistoryChunk *c, char **w)
{
	PhaseRange phases;
	int r = phase_range_parse(w[2] ?: "runtime", &phases);

	if (r == 0)
		list_add(&c->arena, &c->slices, { to_ns(w[0]), to_ns(w[1]), phases.last, w[3] });
	return r;
}

static int add_count(HistoryChunk *c, uint32_t event, char **w)
{
	HistoryTally t = { .lost = number(w[1]), number(w[2]), number(w[3]) };

	if (streq(w[0], "-") || w[0][0] == '=')
		t.count = w[0][0] == '=' ? number(w[0] + 1) : UNKNOWN;
	else
		for (const char *n; (n = strsep(&w[0], ","));) {
			list_add(&c->arena, &t.per_cpu, number(n));
			t.count += number(n);
		}

	list_add(&c->arena, &c->counts, { c->slices.n - 1, event, t });
	return 0;
}

static int add_sample(HistoryChunk *c, uint32_t event, char **w)
{
	struct EntryKey key = {
		.unit = pool_add(&c->profile->strings, w[0]),
		.task = pool_add(&c->profile->strings, w[1]),
		.cpu = number(w[2]),
		.event = event + 1,
		.minute = c->slices.n,
	};

	for (char *file; (file = strsep(&w[5], ";"));) {
		const char *name = strsep(&file, "@");

		key.stack = named_add_frame(c->profile, key.stack, name, file ?: "[unknown]",
					    file && streq(file, "[kernel]"));
	}

	return profile_add_entry(c->profile, &key, number(w[4]), number(w[3]));
}

static int add_hit(HistoryChunk *c, uint32_t event, char **w)
{
	BootHit hit = { c->events.items[event].name, to_ns(w[0]), number(w[1]), {} };

	for (w += 2; *w; w++) {
		const char *name = arena_copy(&c->arena, strsep(w, "="));
		const char *text = arena_copy(&c->arena, *w ?: "");

		list_add(&c->arena, &hit.fields,
			 { name, { text, text[0] && !text[strspn(text, "-0123456789")] } });
	}

	list_add(&c->arena, &c->hits, { c->slices.n - 1, event, hit });
	return 0;
}

static int print_end(HistoryWriter *writer, const char *boot_id)
{
	HistoryEnd end;
	int r = history_writer_end(writer, boot_id, &end);

	printf("%" PRId64, end.time);
	FOR_EACH(event, end.events)
		if (known(event->total))
			printf(" %s=%" PRId64, event->name, event->total);
	putchar('\n');
	arena_clear(&end.arena);
	return r;
}

static int use_writer(const Describer *d, char **w)
{
	CLEANUP(history_writer_freep) HistoryWriter *writer = NULL;
	int r = history_writer_new(d->folder, d->limits, &writer);

	if (r < 0 || !w[1])
		return r ?: d->chunk ? history_writer_append(writer, d->chunk) : -EINVAL;

	return streq(w[0], "tidy") ? history_writer_tidy(writer, w[1]) : print_end(writer, w[1]);
}

static int add_to_chunk(HistoryChunk *c, char **w, size_t n)
{
	if (streq(w[0], "open"))
		return c->is_open = true;
	if (streq(w[0], "no-rtc"))
		return c->lacks_rtc = true;
	if (n < 3)
		return -EINVAL;
	if (streq(w[0], "event"))
		return add_event(c, w + 1);
	if (streq(w[0], "slice"))
		return add_slice(c, w + 1);
	if (streq(w[0], "clock")) {
		list_add(&c->arena, &c->clocks, { to_ns(w[1]), to_ns(w[2]) - to_ns(w[1]) });
		return 0;
	}

	for (uint32_t event = 0; event < c->events.n; event++) {
		if (!streq(c->events.items[event].name, w[1]))
			continue;
		if (streq(w[0], "count"))
			return add_count(c, event, w + 2);
		if (streq(w[0], "sample") && n == 8)
			return add_sample(c, event, w + 2);
		if (streq(w[0], "hit") && n >= 4)
			return add_hit(c, event, w + 2);
	}

	return -EINVAL;
}

static int do_line(Describer *d, char *line)
{
	const char *blanks = strchr(line, '\t') ? "\t\n" : " \n";
	char *w[MAX_WORDS + 1] = {}, *rest;
	size_t n = 0;

	while (n < MAX_WORDS && (w[n] = strtok_r(n == 0 ? line : NULL, blanks, &rest)))
		n++;
	if (n == 0 || w[0][0] == '#')
		return 0;

	if (streq(w[0], "limits") && n == 3) {
		d->limits = (HistoryLimits){ to_ns(w[1]), number(w[2]) };
		return 0;
	}
	if (streq(w[0], "chunk") && n == 2) {
		d->chunk = history_chunk_free(d->chunk);
		return history_chunk_new(w[1], &d->chunk);
	}
	if (streq(w[0], "append") || streq(w[0], "tidy") || streq(w[0], "end"))
		return use_writer(d, w);

	return d->chunk ? add_to_chunk(d->chunk, w, n) : -EINVAL;
}

int write_described(const char *folder, char **words)
{
	CLEANUP(describer_clear) Describer d = { folder, DEFAULT_LIMITS, NULL };
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;

	for (int n = 1; getline(&line, &size, stdin) >= 0; n++) {
		int r = do_line(&d, line);

		if (r < 0)
			return log_error_errno(r, "Line %d", n);
	}

	return 0;
}
