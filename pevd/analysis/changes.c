/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/changes.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/pool.h"
#include "model/profile.h"

typedef struct Changer {
	Arena *arena;
	Changes changes;
} Changer;

Scalar scalar_of_number(Arena *arena, int64_t number)
{
	return (Scalar){ known(number) ? arena_printf(arena, "%" PRId64, number) : NULL, true };
}

/* As the kernel splits them: at spaces outside quotes. */
static Names words_of(Arena *arena, const char *cmdline)
{
	Names words = {};

	for (const char *p = cmdline; *(p += strspn(p, " "));) {
		const char *word = p;

		for (bool quoted = false; *p && (quoted || *p != ' '); p++)
			quoted ^= *p == '"';
		list_add(arena, &words, arena_copy_bytes(arena, word, p - word));
	}

	return words;
}

static Names definitions_of(Arena *arena, const Boot *boot)
{
	Names words = {};

	FOR_EACH(event, boot->events)
		list_add(arena, &words, event->definition ?: event->name);
	if (boot->off_cpu.is_known)
		list_add(arena, &words, OFF_CPU_EVENT);

	return words;
}

/* A word that is there twice has to be taken away twice. */
static Names subtract(Arena *arena, Names words, Names others)
{
	CLEANUP(freep) size_t *counts = calloc(words.n + others.n + 1, sizeof(*counts));
	CLEANUP(pool_clear) Pool pool = {};
	int id = counts ? 0 : -ENOMEM;
	Names left = {};

	pool_init(&pool);
	for (size_t i = 0; i < others.n && id >= 0; i++)
		if ((id = pool_add(&pool, others.items[i])) >= 0)
			counts[id]++;

	for (size_t i = 0; i < words.n && id >= 0; i++) {
		id = pool_add(&pool, words.items[i]);
		if (id >= 0 && counts[id] > 0)
			counts[id]--;
		else
			list_add(arena, &left, arena_copy(arena, words.items[i]));
	}

	arena->error = arena->error ?: MIN(id, 0);
	return left;
}

static void put_words(const char *label, Names words, Buffer *text)
{
	if (words.n > 0)
		buffer_printf(text, "%s%s", text->size > 0 ? "; " : "", label);
	FOR_EACH(word, words)
		buffer_printf(text, " %s", *word);
}

/* Returns whether they differ in more than their order. */
static bool compare_words(Arena *arena, Change *change, const char *label, Names before,
			  Names after)
{
	CLEANUP(buffer_clear) Buffer text = {};

	change->has_words = true;
	change->added = subtract(arena, after, before);
	change->removed = subtract(arena, before, after);

	put_words("added", change->added, &text);
	put_words("removed", change->removed, &text);
	arena->error = arena->error ?: text.error;
	change->text = arena_printf(arena, "%s: %s", label,
				    text.size > 0 ? (const char *)text.data :
						    "the same words, arranged differently");
	return text.size > 0;
}

static void compare_text(Changer *c, const char *what, const char *label, const char *before,
			 const char *after)
{
	CLEANUP(arena_clear) Arena words = {};
	Change change = { .what = what };

	if (before && after ? streq(before, after) : before == after)
		return;

	change.before.text = arena_copy(c->arena, before);
	change.after.text = arena_copy(c->arena, after);
	if (before && after && streq(what, "cmdline"))
		compare_words(c->arena, &change, label, words_of(&words, before),
			      words_of(&words, after));
	else
		change.text = arena_printf(c->arena, "%s: %s -> %s", label, before ?: "unknown",
					   after ?: "unknown");

	c->arena->error = c->arena->error ?: words.error;
	list_add(c->arena, &c->changes, change);
}

static const char *spell(Arena *arena, int64_t number, bool is_bytes)
{
	if (known(number) && is_bytes)
		return arena_printf(arena, "%" PRId64 " MiB", number >> 20);

	return scalar_of_number(arena, number).text ?: "unknown";
}

static void compare_number(Changer *c, const char *what, const char *label, int64_t before,
			   int64_t after)
{
	bool is_bytes = endswith(what, "_bytes");
	Arena *a = c->arena;

	/* What the kernel keeps for itself varies a little from boot to boot. */
	if (before == after ||
	    (is_bytes && known(before) && known(after) && llabs(before - after) <= before / 100))
		return;

	list_add(a, &c->changes,
		 { .what = what,
		   .text = arena_printf(a, "%s: %s -> %s", label, spell(a, before, is_bytes),
					spell(a, after, is_bytes)),
		   .before = scalar_of_number(a, before),
		   .after = scalar_of_number(a, after) });
}

static void compare_events(Changer *c, const Boot *before, const Boot *after)
{
	CLEANUP(arena_clear) Arena words = {};
	Change change = { .what = "events" };

	if (compare_words(c->arena, &change, "events", definitions_of(&words, before),
			  definitions_of(&words, after)))
		list_add(c->arena, &c->changes, change);
	c->arena->error = c->arena->error ?: words.error;
}

static const char *start_of(const Boot *boot)
{
	return boot->soft_reboot.is_known ? "soft reboot" : "full boot";
}

Changes changes_between(Arena *arena, const Boot *before, const Boot *after)
{
	const BootSystem *a = &before->system, *b = &after->system;
	Changer c = { .arena = arena };

	compare_text(&c, "start", "start", start_of(before), start_of(after));
	compare_text(&c, "kernel", "kernel", a->kernel, b->kernel);
	compare_text(&c, "kernel_build", "kernel build", a->kernel_build, b->kernel_build);
	compare_text(&c, "cmdline", "command line", a->cmdline, b->cmdline);
	compare_text(&c, "os", "OS", a->os, b->os);
	compare_text(&c, "architecture", "architecture", a->architecture, b->architecture);
	compare_text(&c, "cpu_model", "CPU model", a->cpu_model, b->cpu_model);
	compare_number(&c, "cpus", "CPUs", a->cpus, b->cpus);
	compare_number(&c, "memory_bytes", "memory", a->memory_bytes, b->memory_bytes);
	compare_text(&c, "product", "product", a->product, b->product);
	compare_text(&c, "hostname", "hostname", before->hostname, after->hostname);
	compare_text(&c, "machine_id", "machine ID", before->machine_id, after->machine_id);
	compare_text(&c, "mode", "mode", before->mode, after->mode);
	compare_text(&c, "pevd_version", "pevd", before->pevd_version, after->pevd_version);
	compare_events(&c, before, after);

	return c.changes;
}
