/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/file-symbols.h"

#include "symbols/debugfile.h"
#include "symbols/mini-debug.h"

int file_symbols_read(const ElfFile *file, const char *path, const char *identity,
		      const Buffer *addresses, SymbolReader *reader, Symtab *out)
{
	CLEANUP(elf_file_close) ElfFile other = ELF_FILE_NONE;
	GElf_Shdr section;
	int r = 0;

	if (elf_section_of_type(file->elf, SHT_SYMTAB, &section)) {
		reader(file->elf, path, addresses, out);
	} else if (debug_file_open(file->elf, path, &other) == 0) {
		reader(other.elf, path, addresses, out);
	} else {
		reader(file->elf, path, addresses, out);
		r = mini_debug_open(file, path, &other);
		if (r == 0)
			reader(other.elf, path, addresses, out);
	}

	return r == -ENOMEM ? r : symtab_sort(out);
}
