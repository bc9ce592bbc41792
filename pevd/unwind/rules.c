/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/rules.h"

#include "base/clock.h"

/* Past either, the next request starts afresh. A place takes about 60 bytes. */
#define MAX_PLACES 24000
#define MAX_KEY_BYTES (256 << 10)
#define MAX_OPEN_FILES 128
/* From then on a request makes do with the places that are known. */
#define PATIENCE (5 * NSEC_PER_SEC)

#define OFFSET_BITS 40

typedef struct Place {
	uint64_t key; /* the file's ID, above the offset */
	uint64_t stored;
} Place;

typedef struct OpenFile {
	uint32_t key;
	bool is_missing;
	CodeFile file;
} OpenFile;

typedef struct NamedFile {
	const char *key;
	int id; /* -1 until it is needed */
} NamedFile;

static const Rule no_rule = { .kind = RULE_NONE };

void rules_init(Rules *r, UnwindProgress *progress)
{
	*r = (Rules){ .places = TABLE_OF(Place), .open = TABLE_OF(OpenFile), .progress = progress };
	pool_init(&r->keys);
}

void rules_end(Rules *r, bool is_booting)
{
	for (uint32_t i = r->open.n; i-- > 0;) {
		OpenFile open = *(OpenFile *)table_at(&r->open, i);

		if (is_booting && open.file.is_systems)
			continue;

		code_file_close(&open.file);
		table_remove(&r->open, &open.key);
	}
}

void rules_clear(Rules *r)
{
	rules_end(r, false);
	table_clear(&r->open);
	table_clear(&r->places);
	buffer_clear(&r->stored);
	buffer_clear(&r->files);
	pool_clear(&r->keys);
	rules_init(r, r->progress);
}

int rules_begin(Rules *r, Reader files)
{
	if (r->places.n > MAX_PLACES || r->keys.bytes.size > MAX_KEY_BYTES)
		rules_clear(r);
	if (files.left > 0 && files.data[files.left - 1] != '\0')
		return -EBADMSG;

	r->deadline = clock_now(CLOCK_MONOTONIC_COARSE) + PATIENCE;
	r->files.size = 0;
	memset(r->recent, 0, sizeof(r->recent));
	while (files.left > 0) {
		NamedFile named = { (const char *)files.data, -1 };

		buffer_put(&r->files, &named, sizeof(named));
		reader_take(&files, strlen(named.key) + 1);
	}

	return r->files.error;
}

static CodeFile *open_file(Rules *r, const NamedFile *named)
{
	uint32_t id = named->id;
	OpenFile *open = TABLE_FIND(&r->open, OpenFile, &id);
	int position;

	if (!open) {
		if (r->open.n >= MAX_OPEN_FILES)
			rules_end(r, false);

		position = table_add(&r->open, &id);
		if (position < 0)
			return NULL;

		open = table_at(&r->open, position);
		open->is_missing = code_file_open(&open->file, named->key, r->pid) < 0;
	}

	return open->is_missing ? NULL : &open->file;
}

static const Rule *store(Rules *r, uint64_t key, const Rule *rule)
{
	size_t stored = r->stored.size;
	int position;

	/* With room for a whole one, which is what the pointer promises. */
	if (!buffer_extend(&r->stored, sizeof(*rule)))
		return &no_rule;

	memcpy(r->stored.data + stored, rule, rule_size(rule));
	r->stored.size = stored + rule_size(rule);
	position = TABLE_ADD(&r->places, Place, &key);
	if (position >= 0)
		((Place *)table_at(&r->places, position))->stored = stored;

	return (const Rule *)(r->stored.data + stored);
}

static __attribute__((noinline)) const Rule *learn(Rules *r, uint32_t file, uint64_t key,
						   uint64_t offset)
{
	CodeFile *code;
	Rule rule;

	if (clock_now(CLOCK_MONOTONIC_COARSE) > r->deadline)
		return &no_rule;

	r->progress->steps++;
	r->progress->file = file;
	code = open_file(r, (NamedFile *)r->files.data + file);
	if (code)
		code_file_find_rule(code, offset, &rule);
	r->progress->file = UNWIND_NO_FILE;

	/* JIT code has no end of places. */
	return code && (code->elf || code->vdso) ? store(r, key, &rule) : &no_rule;
}

bool rules_is_vdso(const Rules *r, uint32_t file)
{
	return file < r->files.size / sizeof(NamedFile) &&
	       streq(((const NamedFile *)r->files.data)[file].key, " [vdso]");
}

const Rule *rules_search(Rules *r, uint32_t file, uint64_t offset, struct RecentRule *recent)
{
	NamedFile *named;
	const Place *place;
	uint64_t key;

	if (file >= r->files.size / sizeof(*named) || offset >> OFFSET_BITS)
		return &no_rule;

	named = (NamedFile *)r->files.data + file;
	if (named->id < 0)
		named->id = pool_add(&r->keys, named->key);
	if (named->id < 0)
		return &no_rule;

	key = (uint64_t)named->id << OFFSET_BITS | offset;
	place = TABLE_FIND(&r->places, Place, &key);
	if (!place)
		return learn(r, file, key, offset);

	if (offset <= UINT32_MAX)
		*recent = (struct RecentRule){ recent_key(file, offset), place->stored };
	return (const Rule *)(r->stored.data + place->stored);
}
