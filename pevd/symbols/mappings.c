/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/mappings.h"

#include <inttypes.h>
#include <limits.h>

#include "symbols/addresses.h"
#include "symbols/identity.h"

typedef struct Known {
	struct KnownKey {
		uint64_t object, segment;
	} key;
	int position;
} Known;

void mappings_init(Mappings *m)
{
	*m = (Mappings){ .known = TABLE_OF(Known) };
	pool_init(&m->spelt);
}

void mappings_clear(Mappings *m)
{
	arena_clear(&m->arena);
	pool_clear(&m->spelt);
	table_clear(&m->known);
}

static int spell_name(ObjectKind kind, const char *name, char out[PATH_MAX])
{
	CLEANUP(freep) char *path = path_undeleted(name);

	if (!path)
		return -ENOMEM;

	if (kind == OBJECT_MODULE || kind == OBJECT_MODULE_INIT)
		snprintf(out, PATH_MAX, "[%s]", name);
	else if (kind == OBJECT_KSYMBOL)
		snprintf(out, PATH_MAX, "%s", startswith(name, "bpf_") ? "[bpf]" : "[kernel]");
	else if (kind == OBJECT_NAMED || !name[0])
		snprintf(out, PATH_MAX, "%s", "[unknown]");
	else
		snprintf(out, PATH_MAX, "%s", streq(name, "//anon") ? "[anon]" : path);
	return 0;
}

/* The file's own is best: the kernel may have padded it, or not have been able to read it. */
static const char *build_id_of(const Binary *binary, const char *identity)
{
	if (binary && binary->build_id[0])
		return binary->build_id;

	return is_build_id(identity) ? identity : NULL;
}

static int add(Mappings *m, const char *name, const char *build_id, const GElf_Phdr *segment)
{
	BootMapping mapping = { NULL, NULL, UNKNOWN, UNKNOWN, UNKNOWN };
	CLEANUP(buffer_clear) Buffer spelt = {};
	int position;

	if (segment &&
	    (segment->p_offset | segment->p_vaddr | segment->p_filesz) <= MAPPING_MAX_NUMBER) {
		mapping.offset = (int64_t)segment->p_offset;
		mapping.address = (int64_t)segment->p_vaddr;
		mapping.size = (int64_t)segment->p_filesz;
	}

	buffer_printf(&spelt, "%" PRIx64 " %" PRIx64 " %" PRIx64 " %s %s", mapping.offset,
		      mapping.address, mapping.size, build_id ?: "", name);
	position = spelt.error ?: pool_add(&m->spelt, (const char *)spelt.data);
	if ((size_t)position != m->list.n)
		return position;

	mapping.name = arena_escape(&m->arena, name);
	mapping.build_id = arena_copy(&m->arena, build_id);
	list_add(&m->arena, &m->list, mapping);
	return m->arena.error ?: position;
}

int mappings_add(Mappings *m, const Profile *p, Frame frame, const Binary *binary, const char *path)
{
	const struct ObjectKey *object = &profile_object(p, frame.object)->key;
	const GElf_Phdr *segment = binary ? segments_find(&binary->segments, frame.offset) : NULL;
	struct KnownKey key = { frame.object, segment ? segment->p_offset : NO_ADDRESS };
	const Known *known = TABLE_FIND(&m->known, Known, &key);
	const char *build_id = NULL;
	char name[PATH_MAX];
	int position, id;

	if (known)
		return known->position;

	if (object->kind == OBJECT_FILE)
		build_id = build_id_of(binary, profile_string(p, object->identity));
	position = spell_name(object->kind, path ?: profile_string(p, object->name), name) ?:
			   add(m, name, build_id, segment);
	id = position < 0 ? position : table_add(&m->known, &key);
	if (id < 0)
		return id;

	((Known *)table_at(&m->known, id))->position = position;
	return position;
}
