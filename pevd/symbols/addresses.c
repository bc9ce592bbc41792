/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/addresses.h"

#include "symbols/functions.h"

void segments_read(Elf *elf, Buffer *out)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			buffer_put(out, &segment, sizeof(segment));
}

const GElf_Phdr *segments_find(const Buffer *segments, uint64_t file_offset)
{
	const GElf_Phdr *all = (const GElf_Phdr *)segments->data;

	for (size_t i = 0; i < segments->size / sizeof(*all); i++)
		if (file_offset - all[i].p_offset < all[i].p_filesz)
			return &all[i];

	return NULL;
}

uint64_t segments_address_of(const Buffer *segments, uint64_t file_offset)
{
	const GElf_Phdr *segment = segments_find(segments, file_offset);

	return segment ? segment->p_vaddr + (file_offset - segment->p_offset) : NO_ADDRESS;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

void addresses_sort(Buffer *addresses)
{
	if (addresses->size > 0)
		qsort(addresses->data, addresses->size / sizeof(uint64_t), sizeof(uint64_t),
		      compare_addresses);
}

ssize_t addresses_find(const Buffer *addresses, uint64_t start, uint64_t size)
{
	const uint64_t *all = (const uint64_t *)addresses->data;
	size_t low = 0, high = addresses->size / sizeof(*all);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle] < start)
			low = middle + 1;
		else if (all[middle] - start >= size)
			high = middle;
		else
			return (ssize_t)middle;
	}

	return -1;
}

void addresses_take_functions(Elf *elf, const char *path, const Buffer *addresses, Symtab *out)
{
	GElf_Ehdr header;
	/* On 32-bit Arm, the lowest bit marks Thumb code. */
	uint64_t thumb = gelf_getehdr(elf, &header) && header.e_machine == EM_ARM;

	for (Functions f = functions_of(elf, path); functions_next(&f);) {
		uint64_t start = f.symbol.st_value & ~thumb;

		if (addresses_find(addresses, start, f.symbol.st_size) >= 0)
			symtab_add(out, start, f.symbol.st_size, f.name, f.global);
	}
}
