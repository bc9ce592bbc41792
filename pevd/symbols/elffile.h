/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/macro.h"

/* An ELF file that anyone may have written, and that may change while it is read. */
typedef struct ElfFile {
	int fd;
	Elf *elf;
	void *image; /* owned; what `elf` reads, if that is not the file as it stands */
	struct stat *origin; /* owned; of the file that this stands in for, or NULL */
} ElfFile;

#define ELF_FILE_NONE ((ElfFile){ .fd = -1 })

/* Room for a build ID in hex. */
#define BUILD_ID_SIZE (2 * 64 + 1)

/* Returns a descriptor for reading. Opens no device, and waits for no FIFO or lease. */
int regular_file_open(const char *path);
/* The same for an O_PATH descriptor. */
int regular_file_reopen(int handle);

/* `f` must be ELF_FILE_NONE, and stays so on failure. Returns -ENOEXEC for any other format. */
int elf_file_open(ElfFile *f, const char *path);
/* The same for a descriptor, which it takes over. A negative one is returned as it is. */
int elf_file_adopt(ElfFile *f, int fd);
void elf_file_close(ElfFile *f);
/* Of its origin, if it has one. */
int elf_file_stat(const ElfFile *f, struct stat *out);

/* Empty if there is none. Returns `out`. */
char *elf_build_id(Elf *elf, char out[BUILD_ID_SIZE]);
/* The same, from a run of notes. Returns whether it is among them. */
bool notes_build_id(const void *notes, size_t size, char out[BUILD_ID_SIZE]);

/*
 * Use these in place of elf_getdata() and elf_strptr(). libelf reads a section whole, though a sparse file
 * can claim any size at no cost, and it unpacks compressed strings without any limit. These give NULL
 * for a section that is too large or compressed.
 */
Elf_Data *elf_section_data(Elf_Scn *section);
const char *elf_string(const Elf_Data *strings, uint64_t offset);
/* Why the file's symbols or the names of its sections are refused, or NULL. */
const char *elf_refusal(Elf *elf);

/* The first of this type, or NULL. */
Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header);
/* The first of this name, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
/* Never NULL. */
const char *elf_section_name(Elf *elf, const GElf_Shdr *header);
/* .symtab, or else .dynsym, or else NULL. */
Elf_Scn *elf_symbol_section(Elf *elf, GElf_Shdr *header);
/* .gnu_debugdata, unless the file has a .symtab and so no use for it; or NULL. */
Elf_Scn *elf_mini_debug_section(Elf *elf, GElf_Shdr *header);
/* Whether it has a .symtab or a .gnu_debugdata, and so more names than it exports. */
bool elf_has_own_names(Elf *elf);
