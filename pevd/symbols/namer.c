/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/namer.h"

#include <inttypes.h>

#include "base/text.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/found.h"
#include "symbols/identity.h"
#include "symbols/kallsyms.h"
#include "symbols/mappings.h"
#include "symbols/module-table.h"
#include "symbols/modulefile.h"
#include "symbols/sysroot.h"

#define VDSO "[vdso]"

typedef struct Place {
	struct PlaceKey {
		uint64_t offset, object;
	} key;
	int name, mapping; /* each is -1 until it is asked for */
	uint32_t earlier; /* in a file: the place before it in the same one, plus 1, or 0 */
} Place;

/* What was read for an object. A module's two objects share one. */
typedef struct Source {
	struct SourceKey {
		uint32_t name, identity;
	} key;
	Binary binary;
	char *found_path; /* of a file that the profile knows only by its build ID */
	Module module;
	Symtab loaded; /* the module's part of kallsyms */
	bool tried_binary, tried_module, tried_loaded;
	bool module_is_from_file;
	uint32_t last_place; /* the newest in the file, plus 1, or 0 */
} Source;

struct Namer {
	const Profile *profile;
	Pool names;
	Table places, sources;
	Buffer stack_places; /* a uint32_t for each stack that has been seen */
	Mappings mappings;

	const OtherKernel *other;
	KernelLookup *lookup;
	Kallsyms *kallsyms;
	Pool module_files;
	bool tried_kallsyms, tried_module_files;

	int error; /* a missing file is none; running out of memory is */
};

int namer_new(const Profile *p, Namer **out)
{
	Namer *n = malloc(sizeof(*n));

	if (!n)
		return -ENOMEM;

	*n = (Namer){ .profile = p, .places = TABLE_OF(Place), .sources = TABLE_OF(Source) };
	pool_init(&n->names);
	mappings_init(&n->mappings);
	pool_init(&n->module_files);

	*out = n;
	return 0;
}

Namer *namer_free(Namer *n)
{
	if (!n)
		return NULL;

	for (uint32_t i = 0; i < n->sources.n; i++) {
		Source *source = table_at(&n->sources, i);

		binary_clear(&source->binary);
		free(source->found_path);
		module_clear(&source->module);
		symtab_clear(&source->loaded);
	}

	pool_clear(&n->names);
	table_clear(&n->places);
	table_clear(&n->sources);
	buffer_clear(&n->stack_places);
	mappings_clear(&n->mappings);
	kallsyms_free(n->kallsyms);
	pool_clear(&n->module_files);
	free(n);
	return NULL;
}

void namer_set_kernel_lookup(Namer *n, KernelLookup *lookup)
{
	n->lookup = lookup;
}

void namer_set_other_kernel(Namer *n, const OtherKernel *kernel)
{
	n->other = kernel;
}

void namer_save_module_tables(const Namer *n)
{
	for (uint32_t i = 0; i < n->sources.n; i++) {
		const Source *source = table_at(&n->sources, i);

		if (source->module_is_from_file)
			(void)module_table_save(&source->module,
						profile_string(n->profile, source->key.name),
						profile_string(n->profile, source->key.identity));
	}
}

static bool first_time(bool *tried)
{
	bool first = !*tried;

	*tried = true;
	return first;
}

/* Returns whether all has gone well so far. */
static bool check(Namer *n, int r)
{
	if (r == -ENOMEM)
		n->error = r;

	return n->error == 0;
}

static const Kallsyms *get_kallsyms(Namer *n)
{
	char path[PATH_MAX];

	if (first_time(&n->tried_kallsyms))
		check(n, kallsyms_load(sysroot_path(path, "/proc/kallsyms"), &n->kallsyms));

	return n->kallsyms;
}

static const char *kernel_symbol(Namer *n, uint64_t address)
{
	const char *name;

	if (n->other)
		return n->other->symbol(n->other->userdata, address);
	if (n->lookup && kernel_lookup_name(n->lookup, address, &name) == 0)
		return name;

	return get_kallsyms(n) ? kallsyms_name(n->kallsyms, address) : NULL;
}

static const struct ObjectKey *object_of(const Namer *n, Frame frame)
{
	return &profile_object(n->profile, frame.object)->key;
}

static Source *get_source(Namer *n, const struct ObjectKey *object)
{
	struct SourceKey key = { object->name, object->identity };
	int id = TABLE_ADD(&n->sources, Source, &key);

	return check(n, id) ? table_at(&n->sources, id) : NULL;
}

static Place *place_at(const Namer *n, uint32_t position)
{
	return (Place *)n->places.items.data + position;
}

/* Returns its position. A file that has gained a place will be read again. */
static int note_place(Namer *n, uint32_t stack)
{
	Frame frame = profile_frame(n->profile, stack);
	struct PlaceKey key = { frame.offset, frame.object };
	uint32_t n_known = n->places.n;
	int position = TABLE_ADD(&n->places, Place, &key);
	Source *source;

	if (position < (int)n_known)
		return position;

	*place_at(n, position) = (Place){ key, .name = -1, .mapping = -1 };
	if (stack == STACK_ROOT || object_of(n, frame)->kind != OBJECT_FILE)
		return position;

	source = get_source(n, object_of(n, frame));
	if (!source)
		return -ENOMEM;

	place_at(n, position)->earlier = source->last_place;
	source->last_place = position + 1;
	source->tried_binary = false;
	return position;
}

static bool note_new_frames(Namer *n)
{
	for (uint32_t id = n->stack_places.size / sizeof(id);
	     id < n->profile->stacks.n && !n->error; id++) {
		uint32_t *slot = buffer_extend(&n->stack_places, sizeof(*slot));
		int position = slot ? note_place(n, id) : -ENOMEM;

		if (check(n, position) && slot)
			*slot = position;
	}

	return n->error == 0;
}

/* NULL if out of memory. It stays where it is until the profile gains a frame. */
static inline Place *place_of(Namer *n, uint32_t stack)
{
	if (n->error || (stack >= n->stack_places.size / sizeof(stack) && !note_new_frames(n)))
		return NULL;

	return place_at(n, ((const uint32_t *)n->stack_places.data)[stack]);
}

static int load_binary(const Namer *n, Source *source)
{
	const char *name = profile_string(n->profile, source->key.name);
	const char *identity = profile_string(n->profile, source->key.identity);
	CLEANUP(buffer_clear) Buffer offsets = {};
	Found found;

	for (uint32_t next = source->last_place; next > 0; next = place_at(n, next - 1)->earlier)
		buffer_put_u64(&offsets, place_at(n, next - 1)->key.offset);

	binary_clear(&source->binary);
	if (streq(name, VDSO))
		return binary_load_own_vdso(&source->binary, &offsets);
	if (!found_is_needed(name, identity) || found_look_up(identity, &found) < 0)
		return binary_load(&source->binary, name, identity, &offsets);

	free(source->found_path);
	source->found_path = strdup(found.path);
	return source->found_path ?
		       binary_load(&source->binary, found.path, found.identity, &offsets) :
		       -ENOMEM;
}

static const Binary *get_binary(Namer *n, const struct ObjectKey *object)
{
	Source *source = get_source(n, object);

	if (source && first_time(&source->tried_binary))
		check(n, load_binary(n, source));

	return source && !n->error ? &source->binary : NULL;
}

static int read_module(Namer *n, const char *name, const char *identity, Source *source)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	int r;

	if (module_table_load(&source->module, name, identity) == 0)
		return 0;

	if (first_time(&n->tried_module_files))
		check(n, module_files_list(n->other ? n->other->release : NULL, &n->module_files));

	r = module_file_open(&n->module_files, name, identity, &file) ?:
		    module_load(&source->module, file.elf, name);
	source->module_is_from_file = r == 0 && !elf_refusal(file.elf);
	return r;
}

static int read_loaded_module(Namer *n, const char *name, const char *identity, uint64_t size,
			      Symtab *out)
{
	uint64_t base = module_loaded_at(name, identity);

	if (base != 0 && get_kallsyms(n))
		kallsyms_add_module(n->kallsyms, name, base, size, out);

	return symtab_sort(out);
}

static const char *module_symbol(Namer *n, const struct ObjectKey *object, uint64_t offset)
{
	const char *name = profile_string(n->profile, object->name);
	const char *identity = profile_string(n->profile, object->identity);
	Source *source = get_source(n, object);
	bool init = object->kind == OBJECT_MODULE_INIT;
	const ModuleText *text;

	if (!source || !identity_is_valid(identity))
		return NULL;

	if (first_time(&source->tried_module) && !check(n, read_module(n, name, identity, source)))
		return NULL;

	text = init ? &source->module.init : &source->module.core;
	if (offset < text->size && module_text_fits(text, object->size))
		return symtab_find(&text->symbols, offset);
	if (init || n->other)
		return NULL;

	if (first_time(&source->tried_loaded) &&
	    !check(n, read_loaded_module(n, name, identity, object->size, &source->loaded)))
		return NULL;

	return symtab_find(&source->loaded, offset);
}

static bool is_vdso(const Namer *n, const struct ObjectKey *object)
{
	return object->kind == OBJECT_FILE && streq(profile_string(n->profile, object->name), VDSO);
}

/* 0 if no caller's file could be read. */
static uint32_t abi_of_caller(Namer *n, Frame frame)
{
	while (frame.caller != STACK_ROOT) {
		const Binary *binary;

		frame = profile_frame(n->profile, frame.caller);
		if (object_of(n, frame)->kind != OBJECT_FILE || is_vdso(n, object_of(n, frame)))
			continue;

		binary = get_binary(n, object_of(n, frame));
		if (binary && binary->abi != 0)
			return binary->abi;
	}

	return 0;
}

/* The kernel has one vDSO for each ABI, all under one name. Only the caller tells which ran. */
static const Binary *binary_of(Namer *n, Frame frame)
{
	const struct ObjectKey *object = object_of(n, frame);
	const Binary *binary;
	uint32_t abi;

	if (!is_vdso(n, object))
		return get_binary(n, object);

	abi = abi_of_caller(n, frame);
	binary = get_binary(n, object);
	return binary && binary->abi == abi ? binary : NULL;
}

/* If there is none, the frame moves to the start of its function, where that is known. */
static const char *file_symbol(Namer *n, Frame *frame)
{
	const Binary *binary = binary_of(n, *frame);
	const char *symbol = binary ? binary_name(binary, frame->offset) : NULL;

	if (binary && !symbol)
		binary_function_start(binary, frame->offset, &frame->offset);
	return symbol;
}

static const char *symbol_of(Namer *n, Frame *frame)
{
	const struct ObjectKey *object = object_of(n, *frame);

	switch (object->kind) {
	case OBJECT_KERNEL:
		return kernel_symbol(n, frame->offset);
	case OBJECT_MODULE:
	case OBJECT_MODULE_INIT:
		return module_symbol(n, object, frame->offset);
	case OBJECT_FILE:
		return file_symbol(n, frame);
	default:
		/* The object's name is all there is to say. */
		return object->name == STRING_EMPTY ? "[unknown]" :
						      profile_string(n->profile, object->name);
	}
}

static const char *found_path_of(const Namer *n, const struct ObjectKey *object)
{
	struct SourceKey key = { object->name, object->identity };
	const Source *source = TABLE_FIND(&n->sources, Source, &key);

	return source ? source->found_path : NULL;
}

static void describe_place(Namer *n, Frame frame, char out[NAME_SIZE])
{
	const struct ObjectKey *object = object_of(n, frame);
	const char *found = found_path_of(n, object);
	CLEANUP(freep)
	char *name = path_undeleted(found ?: profile_string(n->profile, object->name));

	if (!name)
		check(n, -ENOMEM);
	else if (object->kind == OBJECT_MODULE || object->kind == OBJECT_MODULE_INIT)
		snprintf(out, NAME_SIZE, "[%s%s]+0x%" PRIx64, name,
			 object->kind == OBJECT_MODULE_INIT ? ".init" : "", frame.offset);
	else
		snprintf(out, NAME_SIZE, "%s+0x%" PRIx64, basename(name), frame.offset);
}

static int add_name(Namer *n, Frame frame)
{
	char name[NAME_SIZE], text[TEXT_SIZE(NAME_SIZE)];
	const char *symbol = symbol_of(n, &frame);

	if (symbol)
		demangle(name, sizeof(name), symbol);
	else
		describe_place(n, frame, name);

	return n->error ?: pool_add(&n->names, text_escape_into(text, name));
}

int namer_name(Namer *n, uint32_t stack)
{
	Place *place = place_of(n, stack);
	Frame frame;
	int name;

	if (!place || place->name >= 0)
		return place ? place->name : n->error;

	frame = profile_frame(n->profile, stack);
	name = add_name(n, frame);
	if (!is_vdso(n, object_of(n, frame)))
		place->name = name;
	return name;
}

static int name_frame(void *namer, uint32_t stack)
{
	return namer_name(namer, stack);
}

/* The vDSO is no file, and the worker's own need not be the one that ran. */
static int locate_frame(void *namer, uint32_t stack)
{
	Namer *n = namer;
	Place *place = place_of(n, stack);
	const struct ObjectKey *object;
	const Binary *binary = NULL;
	Frame frame;

	if (!place || place->mapping >= 0)
		return place ? place->mapping : n->error;

	frame = profile_frame(n->profile, stack);
	object = object_of(n, frame);
	if (object->kind == OBJECT_FILE && !is_vdso(n, object))
		binary = get_binary(n, object);

	place->mapping = n->error ?:
				    mappings_add(&n->mappings, n->profile, frame, binary,
						 binary ? found_path_of(n, object) : NULL);
	return place->mapping;
}

FrameNamer namer_for_frames(Namer *n)
{
	return (FrameNamer){ name_frame, locate_frame, n, &n->names, &n->mappings.list };
}
