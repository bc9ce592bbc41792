/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The input is an ELF file. It is read as one with a .gnu_debugdata, and also packed as such a section,
 * since blind changes to packed bytes seldom get past their checksum.
 */
#include <lzma.h>

#include "fuzz.h"
#include "symbols/functions.h"
#include "symbols/mini-debug.h"

#define SECTION_NAMES "\0.gnu_debugdata"

static size_t count_functions(void)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE, inner = ELF_FILE_NONE;
	size_t n = 0;

	if (elf_file_open(&file, "input") < 0)
		return 0;
	if (mini_debug_open(&file, "input", &inner) < 0) {
		require(!inner.elf && !inner.image);
		return 0;
	}

	for (Functions f = functions_of(inner.elf, "input"); functions_next(&f); n++) {
		const char *first = f.strings->d_buf;

		require(f.name >= first && f.name + strlen(f.name) < first + f.strings->d_size);
	}

	return n;
}

static void put_packed(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer file = {};
	size_t bound = lzma_stream_buffer_bound(size), packed = 0;
	struct Outer {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[sizeof(SECTION_NAMES)];
	} *outer = buffer_extend(&file, sizeof(*outer) + bound);

	require(outer);
	require(lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, data, size,
					(uint8_t *)(outer + 1), &packed, bound) == LZMA_OK);
	*outer = (struct Outer){
		.header = {
			.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				     EV_CURRENT },
			.e_machine = EM_X86_64,
			.e_shoff = offsetof(struct Outer, sections),
			.e_shentsize = sizeof(Elf64_Shdr),
			.e_shnum = 3,
			.e_shstrndx = 1,
		},
		.sections[1] = { .sh_type = SHT_STRTAB, .sh_offset = offsetof(struct Outer, names),
				 .sh_size = sizeof(SECTION_NAMES) },
		.sections[2] = { .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof(*outer),
				 .sh_size = packed },
		.names = SECTION_NAMES,
	};
	put_file("input", outer, sizeof(*outer) + packed);
}

/* Most inputs are refused, with a warning. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	stderr = fopen("/dev/null", "we");
	require(stderr);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t n;

	put_file("input", data, size);
	n = count_functions();
	put_packed(data, size);
	n += count_functions();

	require(n > 0 || may_refuse());
	return 0;
}
