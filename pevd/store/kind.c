/* SPDX-License-Identifier: GPL-2.0 */
#include "store/kind.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "model/profile.h"

static const char *const traits[] = {
	"architecture", "CPU model", "CPU count", "product", "mode", "sampling",
};

static void put_word(Buffer *out, const char *word, char ending)
{
	buffer_put(out, word, strlen(word));
	buffer_put(out, &ending, 1);
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sampling costs time. Counting and the rare events cost too little to matter. */
static void put_sampling(const Boot *boot, Buffer *out)
{
	CLEANUP(arena_clear) Arena arena = {};
	Names sampled = {};

	FOR_EACH(event, boot->events)
		if (known(event->samples) && !known(event->unlisted))
			list_add(&arena, &sampled, event->definition ?: "");
	if (boot->off_cpu.is_known)
		list_add(&arena, &sampled, OFF_CPU_EVENT);
	if (sampled.n == 0)
		list_add(&arena, &sampled, "none");

	list_sort(sampled, compare_strings);
	FOR_EACH(definition, sampled)
		put_word(out, *definition, definition == list_last(sampled) ? '\t' : ' ');
	out->error = out->error ?: arena.error;
}

const char *kind_of_boot(Arena *arena, const Boot *boot)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char cpus[24] = "unknown";

	if (known(boot->system.cpus))
		snprintf(cpus, sizeof(cpus), "%" PRId64, boot->system.cpus);

	put_word(&text, boot->system.architecture ?: "unknown", '\t');
	put_word(&text, boot->system.cpu_model ?: "unknown", '\t');
	put_word(&text, cpus, '\t');
	put_word(&text, boot->system.product ?: "unknown", '\t');
	buffer_printf(&text, "%s%s\t", boot->mode ?: "",
		      boot->soft_reboot.is_known ? ", soft reboot" : "");
	put_sampling(boot, &text);

	arena->error = arena->error ?: text.error;
	return text.error ? "" : arena_copy_bytes(arena, (const char *)text.data, text.size);
}

static int length_of(const char *trait)
{
	return (int)strcspn(trait, "\t");
}

const char *kind_describe(Arena *arena, const char *kind)
{
	const char *text = "";

	for (const char *trait = kind; *trait; trait += length_of(trait) + 1)
		text = arena_printf(arena, "%s%s%.*s", text, trait > kind ? "; " : "",
				    length_of(trait), trait);

	return text;
}

const char *kinds_differ(Arena *arena, const char *ours, const char *other)
{
	for (size_t i = 0; i < ELEMENTSOF(traits) && *ours && *other; i++) {
		int n = length_of(ours);

		if (strncmp(ours, other, n + 1) != 0)
			return arena_printf(arena, "%s \"%.*s\", not \"%.*s\"", traits[i],
					    length_of(other), other, n, ours);
		ours += n + 1;
		other += n + 1;
	}

	return NULL;
}
