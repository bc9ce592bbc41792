/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stripping a file leaves its .eh_frame, which has an entry (FDE) for each function. A boot samples a
 * few addresses in each of many files, so this reads only the blocks that a search passes.
 */
#include "symbols/eh-frame.h"

#define BLOCK_SIZE 1024
#define N_BLOCKS 64
/* More than the head of an FDE or a whole CIE takes. */
#define MAX_READ 128
#define NO_OFFSET UINT64_MAX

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
			 address, t->ident };
}

static uint8_t read_encoding(Tables *t, uint64_t address)
{
	Cursor c = cursor_at(t, address);
	EhEntry entry;
	Cie cie;

	/* So that the answer does not depend on where in its block it lies. */
	c.in.left = MIN(c.in.left, (size_t)MAX_READ);
	return eh_entry_read(c, &entry) && eh_entry_read_cie(&entry, &cie) ? cie.encoding :
									     DW_EH_PE_omit;
}

/* Returns the size of the entry, or 0 at the end of the table. A CIE gives an empty range. */
static uint64_t read_entry(Tables *t, uint64_t address, CodeRange *out)
{
	EhEntry entry;

	*out = (CodeRange){};
	if (!eh_entry_read(cursor_at(t, address), &entry))
		return 0;

	if (!entry.is_cie && entry.cie != t->cie) {
		t->cie = entry.cie;
		t->encoding = read_encoding(t, entry.cie);
		if (!eh_entry_read(cursor_at(t, address), &entry))
			return 0;
	}

	if (!entry.is_cie)
		*out = eh_entry_read_range(&entry, t->encoding);
	return entry.size;
}

static bool find_index(Tables *t, EhIndex *out)
{
	GElf_Phdr segment = {};

	for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
		if (!gelf_getphdr(t->file->elf, i, &segment))
			return false;

	return eh_index_read(cursor_at(t, segment.p_vaddr), segment.p_filesz, out);
}

static uint64_t read_item(Tables *t, const EhIndex *index, uint64_t position, size_t column)
{
	Cursor c = cursor_at(t, index->items + position * EH_INDEX_ITEM_SIZE + column * 4);

	return eh_index_address(index, &c);
}

/* The last function that begins at or before the address. */
static void search(Tables *t, const EhIndex *index, uint64_t address, CodeRange *out)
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
	EhIndex index;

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
