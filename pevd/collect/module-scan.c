/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/module-scan.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/file.h"
#include "collect/batch.h"

/* More than any module's init text. */
#define MAX_INIT_SIZE (256 << 10)

typedef struct Text {
	char name[MODULE_NAME_SIZE];
	uint64_t start, size;
	uint32_t tid; /* that loads it, if it is init text */
	bool is_loading;
} Text;

/* NOLINTBEGIN(bugprone-macro-parentheses): `text` is declared here. */
#define FOR_EACH_TEXT(text, list) \
	for (Text *text = (Text *)(list)->data; text < (Text *)(list)->data + n_texts(list); text++)
/* NOLINTEND(bugprone-macro-parentheses) */

static size_t n_texts(const Buffer *list)
{
	return list->size / sizeof(Text);
}

static void remove_text(Buffer *list, Text *text)
{
	list->size -= sizeof(*text);
	memmove(text, list->data + list->size, sizeof(*text));
}

void module_scan_clear(ModuleScan *s)
{
	buffer_clear(&s->known);
	buffer_clear(&s->loading);
	module_scan_begin(s);
}

void module_scan_begin(ModuleScan *s)
{
	buffer_clear(&s->loaded);
	buffer_clear(&s->expected);
}

/* "loop 40960 0 - Live 0xffffffffc0001000 (E)". The size is of data too. */
static void read_loaded(ModuleScan *s)
{
	CLEANUP(buffer_clear) Buffer file = {};
	char *rest = file_read(AT_FDCWD, "/proc/modules", &file) == 0 ? (char *)file.data : NULL;

	while (rest) {
		char *fields = strsep(&rest, "\n"), *address = strstr(fields, " 0x");
		Text text = { .start = address ? strtoull(address, NULL, 16) : 0 };

		text.is_loading = strstr(fields, " Loading ");
		snprintf(text.name, sizeof(text.name), "%s", strsep(&fields, " "));
		text.size = fields ? strtoull(fields, NULL, 10) : 0;
		if (text.start != 0)
			buffer_put(&s->loaded, &text, sizeof(text));
	}
}

static int read_sysfs(const char *module, const char *file, Buffer *out)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/%s", module, file);
	return strchr(module, '/') ? -EINVAL : file_read(AT_FDCWD, path, out);
}

static void put_text(Buffer *batch, const Text *text, uint32_t prot, uint64_t time)
{
	MmapRecord map = {
		.start = text->start, .size = text->size, .prot = prot, .flags = MMAP_SIZE_UNKNOWN
	};
	CLEANUP(buffer_clear) Buffer note = {};
	char name[sizeof(text->name) + 8];
	size_t id_offset = sizeof(Elf32_Nhdr) + sizeof("GNU"), at = batch->size;

	if (prot != PROT_NONE && read_sysfs(text->name, "notes/.note.gnu.build-id", &note) == 0 &&
	    note.size > id_offset) {
		map.build_id_size = MIN(note.size - id_offset, BUILD_ID_MAX);
		memcpy(map.build_id, note.data + id_offset, map.build_id_size);
	}

	snprintf(name, sizeof(name), "[%s%s]", text->name, text->tid ? ".init" : "");
	batch_put(batch, PERF_RECORD_MMAP2, &map, sizeof(map), name, time);
	if (!batch->error)
		((BatchItem *)(batch->data + at))->header.misc = PERF_RECORD_MISC_KERNEL |
								 PERF_RECORD_MISC_MMAP_BUILD_ID;
}

static void add_text(ModuleScan *s, Buffer *list, Buffer *batch, Text text, uint64_t time)
{
	Buffer *const lists[] = { &s->loaded, &s->known, &s->loading };

	for (size_t i = 0; i < ELEMENTSOF(lists); i++)
		FOR_EACH_TEXT(other, lists[i])
			if (other->start > text.start)
				text.size = MIN(text.size, other->start - text.start);
			/* Or its removal would take this one too. What is only loaded may come later. */
			else if (other->start < text.start && lists[i] != &s->loaded)
				other->size = MIN(other->size, text.start - other->start);

	buffer_put(list, &text, sizeof(text));
	put_text(batch, &text, PROT_EXEC, time);
}

static bool is_in(const Buffer *list, const Text *text)
{
	FOR_EACH_TEXT(other, list)
		if (other->start == text->start && streq(other->name, text->name))
			return true;

	return false;
}

void module_scan_begin_anew(ModuleScan *s)
{
	module_scan_clear(s);
	read_loaded(s);
}

void module_scan_expect(ModuleScan *s, const char *name)
{
	Text text = {};

	snprintf(text.name, sizeof(text.name), "%s", name);
	buffer_put(&s->expected, &text, sizeof(text));
}

static Text *find_expected(const ModuleScan *s, const char *name)
{
	FOR_EACH_TEXT(text, &s->expected)
		if (streq(text->name, name))
			return text;

	return NULL;
}

void module_scan_others(ModuleScan *s, Buffer *batch, uint64_t time, bool all)
{
	FOR_EACH_TEXT(text, &s->loaded)
		if ((all || !text->is_loading) && !find_expected(s, text->name) &&
		    !is_in(&s->known, text))
			add_text(s, &s->known, batch, *text, time);
}

static void forget_unloaded(ModuleScan *s, Buffer *batch, uint64_t time)
{
	for (size_t i = n_texts(&s->known); i-- > 0;) {
		Text *text = (Text *)s->known.data + i;

		if (!is_in(&s->loaded, text)) {
			put_text(batch, text, PROT_NONE, time);
			remove_text(&s->known, text);
		}
	}
}

static Text *find_loading(const ModuleScan *s, uint32_t tid)
{
	FOR_EACH_TEXT(text, &s->loading)
		if (text->tid == tid)
			return text;

	return NULL;
}

void module_scan_load(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid, const char *name)
{
	CLEANUP(buffer_clear) Buffer address = {};
	Text init = { .tid = tid }, *expected = find_expected(s, name);
	bool is_last;

	if (expected)
		remove_text(&s->expected, expected);
	is_last = !find_expected(s, name);

	/* One that has no init function never finishes it. */
	module_scan_initcall_finish(s, batch, time, tid);
	if (s->loaded.size == 0) {
		read_loaded(s);
		forget_unloaded(s, batch, time);
	}

	FOR_EACH_TEXT(text, &s->loaded)
		if (is_last && streq(text->name, name) && !is_in(&s->known, text))
			add_text(s, &s->known, batch, *text, time);

	snprintf(init.name, sizeof(init.name), "%s", name);
	if (is_last && read_sysfs(init.name, "sections/.init.text", &address) == 0)
		init.start = strtoull((const char *)address.data, NULL, 16);
	buffer_put(&s->loading, &init, sizeof(init));
}

void module_scan_initcall_start(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid,
				uint64_t function)
{
	Text *loading = find_loading(s, tid), init;

	if (!loading)
		return;

	/* Not before now, for until then it may not have had that place. */
	init = *loading;
	init.size = MAX_INIT_SIZE;
	if (function - init.start >= init.size) {
		FOR_EACH_TEXT(text, &s->known)
			if (streq(text->name, init.name) && function - text->start < text->size)
				return;

		/* The module has gone again. This much still says whose initcall it was. */
		init.start = function;
		init.size = 1;
	}

	remove_text(&s->loading, loading);
	add_text(s, &s->loading, batch, init, time);
}

void module_scan_initcall_finish(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid)
{
	Text *loading = find_loading(s, tid);

	if (!loading)
		return;

	if (loading->size > 0)
		put_text(batch, loading, PROT_NONE, time);
	remove_text(&s->loading, loading);
}
