/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store-ranges.h"

#include "symbols/store.h"

#define SMALLEST_PAGE 4096
#define PC_RELATIVE_32 0x1b /* DW_EH_PE_pcrel | DW_EH_PE_sdata4 */

static void want(Buffer *ranges, uint64_t offset, uint64_t size)
{
	buffer_put(ranges, &(Range){ offset, size }, sizeof(Range));
}

static void want_section(Buffer *ranges, Elf *elf, size_t index)
{
	GElf_Shdr section;

	if (gelf_getshdr(elf_getscn(elf, index), &section))
		want(ranges, section.sh_offset, section.sh_size);
}

static bool want_section_named(Buffer *ranges, Elf *elf, const char *name)
{
	GElf_Shdr section;

	if (!gelf_getshdr(elf_section_named(elf, name), &section) || section.sh_type == SHT_NOBITS)
		return false;

	want(ranges, section.sh_offset, section.sh_size);
	return true;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const Range *)a)->offset, ((const Range *)b)->offset);
}

/* A gap of less than a page takes no room, and costs less to copy than to skip. */
static void join_ranges(Buffer *ranges)
{
	Range *all = (Range *)ranges->data, *last = all;
	size_t n = ranges->size / sizeof(Range);

	qsort(all, n, sizeof(Range), compare_ranges);
	for (const Range *next = all + 1; next < all + n; next++) {
		uint64_t distance = next->offset - last->offset;

		if (MAX(last->size, next->size) <= STORE_MAX_BYTES &&
		    distance < last->size + SMALLEST_PAGE)
			last->size = MAX(last->size, distance + next->size);
		else
			*++last = *next;
	}

	ranges->size = (last + 1 - all) * sizeof(Range);
}

/* Where .eh_frame begins in memory, if its index says so in the way that all linkers do. */
static bool read_eh_frame_address(Elf *elf, const GElf_Phdr *index, uint64_t *out)
{
	const Elf_Data *head = elf_getdata_rawchunk(elf, index->p_offset, 4, ELF_T_BYTE);
	const Elf_Data *pointer = elf_getdata_rawchunk(elf, index->p_offset + 4, 4, ELF_T_SWORD);

	if (!head || !pointer || ((const uint8_t *)head->d_buf)[1] != PC_RELATIVE_32)
		return false;

	*out = index->p_vaddr + 4 + *(const int32_t *)pointer->d_buf;
	return true;
}

/* Without a section, nothing says where .eh_frame ends, so the rest of its segment is taken. */
static void want_eh_frame_by_index(Buffer *ranges, Elf *elf, const GElf_Phdr *index)
{
	uint64_t address = index->p_vaddr;
	bool is_exact = read_eh_frame_address(elf, index, &address);
	GElf_Phdr load;

	for (int i = 0; gelf_getphdr(elf, i, &load); i++)
		if (load.p_type == PT_LOAD && address - load.p_vaddr < load.p_filesz) {
			uint64_t skipped = is_exact ? address - load.p_vaddr : 0;

			want(ranges, load.p_offset + skipped, load.p_filesz - skipped);
			return;
		}
}

static void want_unwind_tables(Buffer *ranges, Elf *elf)
{
	bool has_section = want_section_named(ranges, elf, ".eh_frame");
	GElf_Phdr segment;

	want_section_named(ranges, elf, ".eh_frame_hdr");
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME) {
			want(ranges, segment.p_offset, segment.p_filesz);
			if (!has_section)
				want_eh_frame_by_index(ranges, elf, &segment);
			return;
		}
}

int ranges_find(Elf *elf, bool with_unwind_tables, Buffer *ranges)
{
	size_t n_segments, n_sections, names;
	GElf_Phdr segment;
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &n_segments) < 0 ||
	    elf_getshdrnum(elf, &n_sections) < 0 || elf_getshdrstrndx(elf, &names) < 0)
		return -ENOEXEC;

	want(ranges, 0, gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT));
	want(ranges, header.e_phoff, gelf_fsize(elf, ELF_T_PHDR, n_segments, EV_CURRENT));
	want(ranges, header.e_shoff, gelf_fsize(elf, ELF_T_SHDR, n_sections, EV_CURRENT));
	want_section(ranges, elf, names);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			want(ranges, segment.p_offset, segment.p_filesz);

	want_section_named(ranges, elf, ".note.gnu.build-id");
	want_section_named(ranges, elf, ".gnu_debuglink");
	if (with_unwind_tables)
		want_unwind_tables(ranges, elf);

	if (elf_symbol_section(elf, &section)) {
		want(ranges, section.sh_offset, section.sh_size);
		want_section(ranges, elf, section.sh_link);
	}

	if (elf_mini_debug_section(elf, &section))
		want(ranges, section.sh_offset, section.sh_size);

	if (ranges->error)
		return ranges->error;

	join_ranges(ranges);
	return 0;
}

uint64_t ranges_size(const Buffer *ranges)
{
	uint64_t size = 0;

	for (size_t i = 0; i < ranges->size / sizeof(Range); i++)
		size += MIN(((const Range *)ranges->data)[i].size, STORE_MAX_BYTES + 1);

	return size;
}

uint64_t ranges_most_room(const Buffer *ranges)
{
	return ranges_size(ranges) + ranges->size / sizeof(Range) * 2 * getpagesize();
}
