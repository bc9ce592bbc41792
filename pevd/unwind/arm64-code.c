/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/arm64-code.h"

#include <endian.h>
#include <gelf.h>

#define STEP sizeof(uint32_t)

typedef struct Pattern {
	uint32_t mask, value;
} Pattern;

static const Pattern stub[] = {
	{ 0x9f00001f, 0x90000010 }, /* adrp x16, page */
	{ 0xffc003ff, 0xf9400211 }, /* ldr x17, [x16, offset] */
	{ 0xffc003ff, 0x91000210 }, /* add x16, x16, offset */
};
static const Pattern jump = { UINT32_MAX, 0xd61f0220 }; /* br x17 */
static const Pattern hint = { 0xfffff01f, 0xd503201f }; /* such as bti c and autia1716 */
/* Of the first stub, which leads to the loader. */
static const Pattern push = { UINT32_MAX, 0xa9bf7bf0 }; /* stp x16, x30, [sp, -16]! */
/* The second instruction of glibc's resolver, where that stub leads. */
static const Pattern resolver = { UINT32_MAX, 0xa9b327e8 }; /* stp x8, x9, [sp, -208]! */

static const Pattern uses_of_a_frame[] = {
	{ 0x0a0003e0, 0x080003e0 }, /* a load or store by sp */
	{ 0x3f00001f, 0x1100001f }, /* add or sub sp, register, number */
	{ 0xfc000000, 0x94000000 }, /* bl */
	{ 0xfeff0000, 0xd63f0000 }, /* blr */
};

static bool is_at(const uint8_t *image, size_t size, uint64_t offset, Pattern pattern)
{
	uint32_t instruction;

	if (size < STEP || offset > size - STEP)
		return false;

	memcpy(&instruction, image + offset, STEP);
	return (le32toh(instruction) & pattern.mask) == pattern.value;
}

/* The offset of its jump, or 0 if no stub begins here. */
static uint64_t end_of_stub(const uint8_t *image, size_t size, uint64_t at)
{
	for (size_t i = 0; i < ELEMENTSOF(stub); i++, at += STEP)
		if (!is_at(image, size, at, stub[i]))
			return 0;

	at += is_at(image, size, at, hint) ? STEP : 0;
	return is_at(image, size, at, jump) ? at : 0;
}

int arm64_stub_frame(const uint8_t *image, size_t size, uint64_t offset)
{
	if (offset % STEP != 0)
		return -1;
	if (is_at(image, size, offset, hint) && is_at(image, size, offset + STEP, resolver))
		return 16;
	if ((is_at(image, size, offset, push) || is_at(image, size, offset, hint)) &&
	    end_of_stub(image, size, offset + STEP) != 0)
		return 0;

	for (size_t i = 0; i <= ELEMENTSOF(stub) + 1 && i * STEP < offset; i++) {
		uint64_t start = offset - i * STEP;

		if (end_of_stub(image, size, start) >= offset)
			return is_at(image, size, start - STEP, push) ? 16 : 0;
	}

	return -1;
}

static bool is_frameless(Elf *vdso, const GElf_Sym *function)
{
	size_t size = 0;
	const uint8_t *image = (const uint8_t *)elf_rawfile(vdso, &size);

	for (uint64_t done = 0; image && done < function->st_size; done += STEP)
		for (size_t i = 0; i < ELEMENTSOF(uses_of_a_frame); i++)
			if (is_at(image, size, function->st_value + done, uses_of_a_frame[i]))
				return false;

	return image != NULL;
}

bool arm64_vdso_is_frameless(Elf *vdso, uint64_t offset)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(vdso, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
			continue;

		for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
			if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC &&
			    offset - symbol.st_value < symbol.st_size)
				return is_frameless(vdso, &symbol);
	}

	return false;
}
