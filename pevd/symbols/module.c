/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A module is not linked to addresses. The kernel puts its executable sections one after another,
 * in the file's order, into two allocations; see __layout_sections() in kernel/module/main.c. Doing
 * the same here names a module that has been unloaded, and init code, which kallsyms forgets.
 */
#include "symbols/module.h"

#include <fcntl.h>

#include "base/file.h"
#include "symbols/functions.h"
#include "symbols/identity.h"
#include "symbols/sysroot.h"

typedef struct Placement {
	ModuleText *text; /* NULL if the section is not code, or its place is not known */
	uint64_t offset;
} Placement;

static uint64_t align_up(uint64_t n, uint64_t alignment)
{
	return (n + alignment - 1) & ~(alignment - 1);
}

/* A kernel that cannot unload modules frees their exit code along with their init code. */
static bool can_unload(Elf *elf)
{
	static const char word[] = " mod_unload ";
	const Elf_Data *data = elf_section_data(elf_section_named(elf, ".modinfo"));

	return data && memmem(data->d_buf, data->d_size, word, strlen(word));
}

/* On Arm and RISC-V, the kernel decides the size of these as it loads the module. */
static bool is_for_stubs(const char *name)
{
	return strstr(name, ".plt") || strstr(name, ".ftrace_trampoline");
}

static void lay_out(Module *m, Elf *elf, Placement *placements)
{
	const uint64_t code = SHF_ALLOC | SHF_EXECINSTR;
	bool keeps_exit = can_unload(elf);
	GElf_Shdr header;

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s)) && gelf_getshdr(s, &header);) {
		const char *name = elf_section_name(elf, &header);
		bool init = startswith(name, ".init") || (!keeps_exit && startswith(name, ".exit"));
		ModuleText *text = init ? &m->init : &m->core;
		uint64_t offset = align_up(text->size, header.sh_addralign ?: 1);

		if ((header.sh_flags & SHF_ALLOC) && is_for_stubs(name))
			text->open_ended = true;
		if ((header.sh_flags & code) != code || text->open_ended)
			continue;

		placements[elf_ndxscn(s)] = (Placement){ text, offset };
		text->size = offset + header.sh_size;
	}
}

int module_load(Module *m, Elf *elf, const char *name)
{
	CLEANUP(freep) Placement *placements = NULL;
	size_t n;

	if (elf_getshdrnum(elf, &n) < 0 || n == 0)
		return 0;

	placements = calloc(n, sizeof(*placements));
	if (!placements)
		return -ENOMEM;

	lay_out(m, elf, placements);

	for (Functions f = functions_of(elf, name); functions_next(&f);) {
		Placement at = f.symbol.st_shndx < n ? placements[f.symbol.st_shndx] :
						       (Placement){};

		if (at.text)
			symtab_add_kernel(&at.text->symbols, at.offset + f.symbol.st_value,
					  f.symbol.st_size, f.name, f.global);
	}

	return symtab_sort(&m->core.symbols) ?: symtab_sort(&m->init.symbols);
}

void module_clear(Module *m)
{
	symtab_clear(&m->core.symbols);
	symtab_clear(&m->init.symbols);
}

bool module_text_fits(const ModuleText *text, uint64_t size)
{
	if (size == 0)
		return true;
	if (text->open_ended)
		return size >= text->size;

	return size == text->size || size == align_up(text->size, getpagesize());
}

uint64_t module_loaded_at(const char *name, const char *identity)
{
	CLEANUP(buffer_clear) Buffer notes = {}, modules = {};
	char path[PATH_MAX], build_id[BUILD_ID_SIZE];

	sysroot_path(path, "/sys/module/%s/notes/.note.gnu.build-id", name);
	if (strchr(name, '/') || file_read(AT_FDCWD, path, &notes) < 0 ||
	    !notes_build_id(notes.data, notes.size, build_id) ||
	    !identity_is_build_id(identity, build_id) ||
	    file_read(AT_FDCWD, sysroot_path(path, "/proc/modules"), &modules) < 0)
		return 0;

	/* "loop 40960 0 - Live 0xffffffffc0001000 (E)" */
	for (char *rest = (char *)modules.data; rest;) {
		const char *fields = startswith(strsep(&rest, "\n"), name);
		const char *address = fields && fields[0] == ' ' ? strstr(fields, " 0x") : NULL;

		if (address)
			return strtoull(address, NULL, 16);
	}

	return 0;
}
