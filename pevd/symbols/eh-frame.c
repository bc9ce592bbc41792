/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stripping a file leaves its .eh_frame, which has an entry (FDE) for each function. A boot samples a
 * few addresses in each of many files, so this reads only the blocks that a search passes. libdw's own
 * search would read all of the tables, and tells where a row of rules begins, not where its FDE does.
 */
#include "symbols/eh-frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>

#include "base/buffer.h"

#define BLOCK_SIZE 1024
#define N_BLOCKS 64
/* More than the head of an FDE or a whole CIE takes. */
#define MAX_READ 128
#define NO_OFFSET UINT64_MAX

/* The only form that linkers give the index: the two addresses of an item count from its header. */
#define INDEX_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)
#define INDEX_ITEM_SIZE 8
/* Of a .eh_frame that has no index, and so is read from end to end. */
#define MAX_UNINDEXED (64 << 20)

typedef struct Block {
	uint64_t offset;
	size_t size;
	uint8_t data[BLOCK_SIZE + MAX_READ];
} Block;

typedef struct Tables {
	const ElfFile *file;
	const unsigned char *ident;
	GElf_Phdr segment; /* the last that was read from */
	uint64_t cie; /* likewise */
	uint8_t encoding; /* of the addresses in that CIE's FDEs */
	Block blocks[N_BLOCKS];
} Tables;

/* A few bytes of the file, and where the next of them is in memory. */
typedef struct Cursor {
	Reader in;
	uint64_t address;
} Cursor;

static inline uint64_t offset_of(Tables *t, uint64_t address)
{
	GElf_Phdr *s = &t->segment;

	for (int i = 0; s->p_type != PT_LOAD || address - s->p_vaddr >= s->p_filesz; i++)
		if (!gelf_getphdr(t->file->elf, i, s))
			return NO_OFFSET;

	return s->p_offset + (address - s->p_vaddr);
}

static size_t read_file(const ElfFile *file, void *out, size_t size, uint64_t offset)
{
	size_t image_size = 0;
	const char *image;
	ssize_t n;

	if (!file->image) {
		n = pread(file->fd, out, size, (off_t)offset);
		return MAX(n, 0);
	}

	image = elf_rawfile(file->elf, &image_size);
	if (!image || offset >= image_size)
		return 0;

	size = MIN(size, image_size - offset);
	memcpy(out, image + offset, size);
	return size;
}

/* It is good until the next one is made. */
static inline Cursor cursor_at(Tables *t, uint64_t address)
{
	uint64_t offset = offset_of(t, address), within = offset % BLOCK_SIZE;
	Block *block = &t->blocks[offset / BLOCK_SIZE % N_BLOCKS];

	if (block->offset != offset - within) {
		block->offset = offset - within;
		block->size = read_file(t->file, block->data, sizeof(block->data), block->offset);
	}

	return (Cursor){ reader_of(block->data + within, block->size - MIN(within, block->size)),
			 address };
}

static ALWAYS_INLINE uint64_t read_unsigned(const Tables *t, Cursor *c, size_t size)
{
	const uint8_t *bytes = reader_take(&c->in, size);
	uint64_t value = 0;

	c->address += size;
	if (!bytes)
		return 0;

	memcpy(&value, bytes, size);
	return t->ident[EI_DATA] == ELFDATA2MSB ? be64toh(value) >> (64 - 8 * size) :
						  le64toh(value);
}

static uint64_t read_number(const Tables *t, Cursor *c, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return read_unsigned(t, c, t->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return read_unsigned(t, c, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)read_unsigned(t, c, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_unsigned(t, c, 8);
	default:
		c->in.error = -EBADMSG;
		return 0;
	}
}

static uint64_t add_to_address(const Tables *t, uint64_t address, uint64_t distance)
{
	return t->ident[EI_CLASS] == ELFCLASS32 ? (uint32_t)(address + distance) :
						  address + distance;
}

static uint64_t read_address(const Tables *t, Cursor *c, uint8_t encoding)
{
	uint64_t base = (encoding & 0xf0) == DW_EH_PE_pcrel ? c->address : 0;

	if (encoding & 0xf0 & ~DW_EH_PE_pcrel)
		c->in.error = -EBADMSG;

	return add_to_address(t, base, read_number(t, c, encoding));
}

/* Each letter of a CIE's augmentation has its part of the data, in that order. */
static uint8_t encoding_in(const Tables *t, const char *letters, Cursor data)
{
	if (letters[0] != 'z')
		return letters[0] ? DW_EH_PE_omit : DW_EH_PE_absptr;

	for (letters++; *letters && *letters != 'R'; letters++)
		if (*letters == 'P')
			read_number(t, &data, read_unsigned(t, &data, 1));
		else if (*letters == 'L')
			read_unsigned(t, &data, 1);
		else if (!strchr("SBG", *letters))
			return DW_EH_PE_omit;

	return !*letters			  ? DW_EH_PE_absptr :
	       data.in.error || data.in.left == 0 ? DW_EH_PE_omit :
						    data.in.data[0];
}

static uint8_t read_cie(Tables *t, uint64_t address)
{
	Reader in = cursor_at(t, address).in;
	uint8_t bytes[2 * MAX_READ] = {};
	Elf_Data data = { .d_buf = bytes, .d_size = MIN(in.left, (size_t)MAX_READ) };
	Dwarf_CFI_Entry entry = {};
	const Dwarf_CIE *cie = &entry.cie;
	Dwarf_Off next;

	memcpy(bytes, in.data, data.d_size);
	if (dwarf_next_cfi(t->ident, &data, true, 0, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;

	in = reader_of(cie->augmentation_data, 0);
	if (in.data && in.data < bytes + data.d_size)
		in.left = MIN(cie->augmentation_data_size, (size_t)(bytes + data.d_size - in.data));
	return encoding_in(t, cie->augmentation, (Cursor){ .in = in });
}

/* Returns the size of the entry, or 0 at the end of the table. A CIE gives an empty range. */
static uint64_t read_entry(Tables *t, uint64_t address, CodeRange *out)
{
	Cursor c = cursor_at(t, address);
	uint64_t length = read_unsigned(t, &c, 4);
	uint64_t cie = address + 4 - read_unsigned(t, &c, 4);
	CodeRange range;

	*out = (CodeRange){};
	if (c.in.error || length < 4 || length == UINT32_MAX)
		return 0;
	if (cie == address + 4)
		return 4 + length;

	if (cie != t->cie) {
		t->cie = cie;
		t->encoding = read_cie(t, cie);
		c = cursor_at(t, c.address);
	}

	range.start = read_address(t, &c, t->encoding);
	range.size = read_number(t, &c, t->encoding);
	if (!c.in.error && c.address - address <= 4 + length && range.size <= INT32_MAX)
		*out = range;
	return 4 + length;
}

typedef struct Index {
	uint64_t header, items, n;
} Index;

static bool find_index(Tables *t, Index *out)
{
	uint8_t version, of_pointer, of_count, of_items;
	GElf_Phdr segment = {};
	Cursor c;

	for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(t->file->elf, i, &segment))
			return false;

	c = cursor_at(t, segment.p_vaddr);
	version = read_unsigned(t, &c, 1);
	of_pointer = read_unsigned(t, &c, 1);
	of_count = read_unsigned(t, &c, 1);
	of_items = read_unsigned(t, &c, 1);
	read_number(t, &c, of_pointer);
	out->n = read_number(t, &c, of_count);
	out->header = segment.p_vaddr;
	out->items = c.address;

	return !c.in.error && version == 1 && of_items == INDEX_ENCODING &&
	       out->n <= segment.p_filesz / INDEX_ITEM_SIZE;
}

/* An item has a function's start, and then the address of its FDE. */
static uint64_t read_item(Tables *t, const Index *index, uint64_t position, size_t column)
{
	Cursor c = cursor_at(t, index->items + position * INDEX_ITEM_SIZE + column * 4);

	return add_to_address(t, index->header, (int32_t)read_unsigned(t, &c, 4));
}

/* The last function that begins at or before the address. */
static void search(Tables *t, const Index *index, uint64_t address, CodeRange *out)
{
	uint64_t low = 0, high = index->n;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (read_item(t, index, middle, 0) <= address)
			low = middle + 1;
		else
			high = middle;
	}

	if (low > 0)
		read_entry(t, read_item(t, index, low - 1, 1), out);
}

static size_t count_below(const uint64_t *addresses, size_t n, uint64_t address)
{
	size_t low = 0;

	while (low < n) {
		size_t middle = low + (n - low) / 2;

		if (addresses[middle] < address)
			low = middle + 1;
		else
			n = middle;
	}

	return low;
}

/* The same for all addresses at once, where there is no index, as in many a static program. */
static void scan(Tables *t, const uint64_t *addresses, size_t n, CodeRange *out)
{
	GElf_Shdr section;
	CodeRange range;

	if (!gelf_getshdr(elf_section_named(t->file->elf, ".eh_frame"), &section) ||
	    section.sh_type == SHT_NOBITS || section.sh_size > MAX_UNINDEXED)
		return;

	for (uint64_t at = 0, size = 1; at < section.sh_size && size > 0; at += size) {
		size_t i;

		size = read_entry(t, section.sh_addr + at, &range);
		i = count_below(addresses, n, range.start);
		if (range.size > 0 && i < n && range.start >= out[i].start)
			out[i] = range;
	}

	for (size_t i = 1; i < n; i++)
		if (out[i].size == 0)
			out[i] = out[i - 1];
}

int eh_frame_find(const ElfFile *file, const uint64_t *addresses, size_t n, CodeRange *out)
{
	CLEANUP(freep) Tables *t = NULL;
	Index index;

	for (size_t i = 0; i < n; i++)
		out[i] = (CodeRange){};
	if (n == 0 || !elf_getident(file->elf, NULL))
		return 0;

	t = malloc(sizeof(*t));
	if (!t)
		return -ENOMEM;

	t->file = file;
	t->ident = (const unsigned char *)elf_getident(file->elf, NULL);
	t->segment.p_type = PT_NULL;
	t->cie = NO_OFFSET;
	t->encoding = DW_EH_PE_omit;
	for (size_t i = 0; i < N_BLOCKS; i++)
		t->blocks[i].offset = NO_OFFSET;

	if (find_index(t, &index))
		for (size_t i = 0; i < n; i++)
			search(t, &index, addresses[i], &out[i]);
	else
		scan(t, addresses, n, out);

	for (size_t i = 0; i < n; i++)
		if (addresses[i] < out[i].start || addresses[i] - out[i].start >= out[i].size)
			out[i] = (CodeRange){};

	return 0;
}
