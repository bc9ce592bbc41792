/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/functions.h"

#include "symbols/refusal.h"

Functions functions_of(Elf *elf, const char *path)
{
	const char *refusal = elf_refusal(elf);
	GElf_Shdr header;
	Elf_Scn *section = elf_symbol_section(elf, &header);

	if (refusal)
		refusal_log(path, refusal);
	if (refusal || !section)
		return (Functions){};

	return (Functions){ .data = elf_section_data(section),
			    .strings = elf_section_data(elf_getscn(elf, header.sh_link)) };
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
		f->name = elf_string(f->strings, f->symbol.st_name);
		if (f->name)
			return true;
	}

	return false;
}
