/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/functions.h"

/* libelf reads a section whole, and a sparse file can claim any size at no cost. */
#define MAX_SECTION_SIZE (UINT64_C(512) << 20)

Functions functions_of(Elf *elf)
{
	GElf_Shdr symbols, strings;
	Elf_Scn *section = elf_symbol_section(elf, &symbols);

	if (!section || !gelf_getshdr(elf_getscn(elf, symbols.sh_link), &strings) ||
	    MAX(symbols.sh_size, strings.sh_size) > MAX_SECTION_SIZE ||
	    (strings.sh_flags & SHF_COMPRESSED))
		return (Functions){};

	return (Functions){ elf, elf_getdata(section, NULL), .strings = symbols.sh_link };
}

bool functions_next(Functions *f)
{
	while (f->data && gelf_getsym(f->data, f->next++, &f->symbol)) {
		int type = GELF_ST_TYPE(f->symbol.st_info);

		/* Assembly often leaves the type out. */
		if (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE)
			continue;
		if (f->symbol.st_size == 0 || f->symbol.st_shndx == SHN_UNDEF ||
		    f->symbol.st_shndx == SHN_ABS)
			continue;

		f->global = GELF_ST_BIND(f->symbol.st_info) == STB_GLOBAL;
		f->name = elf_strptr(f->elf, f->strings, f->symbol.st_name);
		if (f->name)
			return true;
	}

	return false;
}
