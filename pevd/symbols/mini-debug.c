/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/mini-debug.h"

#include "symbols/refusal.h"
#include "symbols/unpack.h"

/* Symbols shrink to about a tenth. The ratio keeps small files from costing as much as large ones. */
#define MAX_SIZE (64 << 20)
#define MAX_RATIO 64
#define PADDING (4 << 20)

static bool belongs_to(Elf *inner, Elf *outer)
{
	char inner_id[BUILD_ID_SIZE], outer_id[BUILD_ID_SIZE];
	GElf_Ehdr a, b;

	return gelf_getehdr(inner, &a) && gelf_getehdr(outer, &b) && a.e_machine == b.e_machine &&
	       (!elf_build_id(inner, inner_id)[0] ||
		streq(inner_id, elf_build_id(outer, outer_id)));
}

static int open_section(const ElfFile *file, const GElf_Shdr *section, ElfFile *out)
{
	CLEANUP(buffer_clear) Buffer image = {};
	uint64_t size = section->sh_size;
	GElf_Shdr symbols;
	int r;

	if (size > MAX_SIZE)
		return -EFBIG;

	r = unpack_part(file->fd, section->sh_offset, size, packing_of(".xz"),
			MIN(PADDING + MAX_RATIO * size, MAX_SIZE), &image);
	if (r < 0)
		return r;

	out->image = TAKE_PTR(image.data);
	out->elf = elf_memory(out->image, image.size);
	if (elf_kind(out->elf) != ELF_K_ELF || !elf_section_of_type(out->elf, SHT_SYMTAB, &symbols))
		return -EBADMSG;

	return belongs_to(out->elf, file->elf) ? 0 : -ESTALE;
}

static const char *reason_of(int error)
{
	switch (error) {
	case -EFBIG:
		return "its .gnu_debugdata unpacks to more than 64 MiB, or 64 times its size";
	case -E2BIG:
		return "its .gnu_debugdata needs a window of more than 64 MiB";
	case -ESTALE:
		return "its .gnu_debugdata is from another file";
	default:
		return "its .gnu_debugdata is damaged";
	}
}

int mini_debug_open(const ElfFile *file, const char *path, ElfFile *out)
{
	GElf_Shdr section;
	int r;

	if (!elf_mini_debug_section(file->elf, &section))
		return -ENOENT;

	r = open_section(file, &section, out);
	if (r < 0)
		elf_file_close(out);
	if (r < 0 && r != -ENOMEM)
		refusal_log_part(path, reason_of(r));
	return r;
}
