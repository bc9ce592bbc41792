/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/late-names.h"

#include <sys/stat.h>

#include "base/log.h"
#include "base/pool.h"
#include "base/text.h"
#include "symbols/addresses.h"
#include "symbols/debugfile.h"
#include "symbols/demangle.h"
#include "symbols/identity.h"
#include "symbols/namer.h"
#include "symbols/sysroot.h"

/* In hex: the lengths that linkers give, and that to which the kernel pads a shorter one. */
#define PADDED_ID 40
#define MD5_ID 32
#define FAST_ID 16

/* The calls without a name that have one build ID. */
typedef struct Build {
	const BootMapping *mapping; /* its first */
	uint32_t last_call; /* plus 1 */
	bool is_wanted;
	bool lacks_addresses; /* the file could not be read when the boot was recorded */
} Build;

typedef struct Late {
	BootProfile *profile;
	Arena *arena;
	Debuginfod *debuginfod;
	Pool ids;
	Build *builds; /* by their position in `ids` */
	uint32_t *earlier; /* by call: the one before it of the same build, plus 1, or 0 */
	Pool names; /* those that are new, which follow the profile's own */
	size_t n_old_names;
} Late;

static void late_clear(Late *l)
{
	pool_clear(&l->ids);
	free(l->builds);
	free(l->earlier);
	pool_clear(&l->names);
}

static int sort_calls(Late *l, const bool *wanted)
{
	const BootProfile *p = l->profile;
	CLEANUP(freep) int *builds = calloc(p->mappings.n, sizeof(*builds));

	if (!builds)
		return -ENOMEM;

	for (size_t i = 0; i < p->mappings.n; i++) {
		const char *id = p->mappings.items[i].build_id;

		builds[i] = id ? pool_add(&l->ids, id) : -1;
		if (id && builds[i] < 0)
			return builds[i];
	}

	for (size_t i = 0; i < p->places.n; i++) {
		const BootPlace *place = &p->places.items[i];
		const BootMapping *mapping = &p->mappings.items[place->mapping];
		Build *build;

		if (builds[place->mapping] < 0 || place->offset < 0 ||
		    unnamed_frame_file(p->names.items[p->calls.items[i].name]) < 0)
			continue;

		build = &l->builds[builds[place->mapping]];
		build->mapping = build->mapping ?: mapping;
		build->lacks_addresses |= !known(mapping->address);
		build->is_wanted |= !wanted || wanted[i];
		l->earlier[i] = build->last_call;
		build->last_call = i + 1;
	}

	return 0;
}

/* The descriptor is taken over, and may be an error. */
static int open_build(int descriptor, const char *build_id, ElfFile *out)
{
	CLEANUP(closep) int fd = descriptor;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return fd < 0 ? fd : identity_open(build_id, path, out);
}

/* A record can name any path, and this process has all of its user's rights. */
static int open_own(const char *path)
{
	CLEANUP(closep) int fd = path[0] == '/' ? regular_file_open(path) : -ENOENT;
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0 || (st.st_uid != 0 && st.st_uid != geteuid()))
		return -ENOENT;

	return TAKE_FD(fd);
}

static bool fetch(Late *l, DebuginfodFile which, const char *build_id, ElfFile *out)
{
	int fd = l->debuginfod ? debuginfod_fetch(l->debuginfod, which, build_id) : -ENOENT;

	if (fd >= 0 && open_build(fd, build_id, out) < 0)
		log_warning(
			"What debuginfod has given for the build ID %s is another file, and is not used.",
			build_id);
	return out->elf;
}

static bool has_symbols(const ElfFile *f)
{
	GElf_Shdr header;

	return f->elf && elf_section_of_type(f->elf, SHT_SYMTAB, &header);
}

static bool open_installed(const char *build_id, ElfFile *out)
{
	char path[PATH_MAX];

	sysroot_path(path, DEBUG_DIR "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	if (identity_open(build_id, path, out) == 0 && !has_symbols(out))
		elf_file_close(out);
	return out->elf;
}

/*
 * Either may stay closed. A debug file does not tell which address an offset has, so where the record
 * does not either, the program itself is needed.
 */
static void open_files(Late *l, const Build *build, const char *id, ElfFile *program,
		       ElfFile *debug)
{
	const char *path = build->mapping->name;

	if (open_installed(id, debug) && !build->lacks_addresses)
		return;

	if (open_build(open_own(path), id, program) < 0 && build->lacks_addresses &&
	    !fetch(l, DEBUGINFOD_PROGRAM, id, program) && !known(build->mapping->address))
		return;

	if (debug->elf || has_symbols(program) ||
	    (program->elf && debug_file_open(program->elf, path, debug) == 0))
		return;

	fetch(l, DEBUGINFOD_SYMBOLS, id, debug);
}

static uint64_t address_of(const Late *l, const Buffer *segments, uint32_t call)
{
	const BootPlace *place = &l->profile->places.items[call];
	const BootMapping *mapping = &l->profile->mappings.items[place->mapping];

	return known(mapping->address) ?
		       (uint64_t)(mapping->address + place->offset - mapping->offset) :
		       segments_address_of(segments, place->offset);
}

static int rename_call(Late *l, BootCall *call, const char *symbol)
{
	char name[NAME_SIZE], text[TEXT_SIZE(NAME_SIZE)];
	int id = pool_add(&l->names, text_escape_into(text, demangle(name, sizeof(name), symbol)));

	if (id < 0)
		return id;
	if (l->n_old_names + id == l->profile->names.n)
		list_add(l->arena, &l->profile->names, arena_copy(l->arena, text));
	if (l->arena->error)
		return l->arena->error;

	call->name = (int32_t)(l->n_old_names + id);
	return 0;
}

static int name_calls(Late *l, const Build *build, const ElfFile *program, const ElfFile *symbols)
{
	CLEANUP(buffer_clear) Buffer segments = {}, addresses = {};
	CLEANUP(symtab_clear) Symtab table = {};
	int r;

	if (program->elf)
		segments_read(program->elf, &segments);
	for (uint32_t next = build->last_call; next > 0; next = l->earlier[next - 1])
		buffer_put_u64(&addresses, address_of(l, &segments, next - 1));

	addresses_sort(&addresses);
	addresses_take_functions(symbols->elf, build->mapping->name, &addresses, &table);
	r = segments.error ?: addresses.error ?: symtab_sort(&table);

	for (uint32_t next = build->last_call; next > 0 && r == 0; next = l->earlier[next - 1]) {
		const char *symbol = symtab_find(&table, address_of(l, &segments, next - 1));

		if (symbol)
			r = rename_call(l, &l->profile->calls.items[next - 1], symbol);
	}

	return r;
}

/* Only the file itself could have told that its build ID was padded. Returns whether it may be. */
static bool unpad(char *id)
{
	size_t n = strlen(id), shorter = n == PADDED_ID ? MD5_ID : FAST_ID;

	if ((n != PADDED_ID && n != MD5_ID) || id[shorter + strspn(id + shorter, "0")])
		return false;

	id[shorter] = '\0';
	return true;
}

static int name_build(Late *l, const Build *build)
{
	CLEANUP(elf_file_close) ElfFile program = ELF_FILE_NONE, debug = ELF_FILE_NONE;
	char id[BUILD_ID_SIZE];

	snprintf(id, sizeof(id), "%s", build->mapping->build_id);
	while (build->lacks_addresses && unpad(id))
		;
	open_files(l, build, id, &program, &debug);

	if (has_symbols(&debug))
		return name_calls(l, build, &program, &debug);

	/* A stripped one has nothing new, unless it could not be read before. */
	return has_symbols(&program) || (program.elf && build->lacks_addresses) ?
		       name_calls(l, build, &program, &program) :
		       0;
}

int boot_name_late(Boot *boot, const bool *wanted, Debuginfod *debuginfod)
{
	BootProfile *p = &boot->profile;
	CLEANUP(late_clear)
	Late l = { p, &boot->arenas[PART_PROFILE], debuginfod, .n_old_names = p->names.n };
	int r;

	if (p->places.n == 0)
		return 0;

	pool_init(&l.ids);
	pool_init(&l.names);
	l.builds = calloc(p->mappings.n, sizeof(*l.builds));
	l.earlier = calloc(p->places.n, sizeof(*l.earlier));
	r = l.builds && l.earlier ? sort_calls(&l, wanted) : -ENOMEM;

	for (uint32_t i = 0; i < pool_size(&l.ids) && r == 0; i++)
		if (l.builds[i].is_wanted)
			r = name_build(&l, &l.builds[i]);

	return r;
}
