/* SPDX-License-Identifier: GPL-2.0 */
/* libdw could do this, but it would be a fifth of all that pevd adds to an initramfs. */
#include "unwind/frame-table.h"

#include "symbols/elffile.h"

typedef struct Function {
	uint64_t start, fde;
} Function;

static bool find_segment(FrameTable *t, uint64_t address)
{
	size_t size = 0;
	const char *image = elf_rawfile(t->elf, &size);
	GElf_Phdr s;

	for (int i = 0; image && gelf_getphdr(t->elf, i, &s); i++) {
		uint64_t n = s.p_offset < size ? MIN(s.p_filesz, size - s.p_offset) : 0;

		if (s.p_type == PT_LOAD && address - s.p_vaddr < n) {
			t->segment.in = reader_of(image + s.p_offset, n);
			t->segment.address = s.p_vaddr;
			return true;
		}
	}

	return false;
}

/* It reaches to the end of the segment. */
static inline Cursor cursor_at(FrameTable *t, uint64_t address)
{
	Cursor c = { { .error = -EBADMSG }, address, t->segment.ident };

	if (address - t->segment.address < t->segment.in.left || find_segment(t, address)) {
		c.in = t->segment.in;
		reader_take(&c.in, address - t->segment.address);
	}

	return c;
}

/* The range is empty unless the entry is an FDE. Its body is left after that. */
static CodeRange read_fde(FrameTable *t, EhEntry *fde, Cie *cie)
{
	EhEntry shared;

	if (fde->is_cie || !fde->is_whole || !eh_entry_read(cursor_at(t, fde->cie), &shared) ||
	    !shared.is_whole || !eh_entry_read_cie(&shared, cie))
		return (CodeRange){};

	return eh_entry_read_range(fde, cie->encoding);
}

static int compare_functions(const void *a, const void *b)
{
	return COMPARE(((const Function *)a)->start, ((const Function *)b)->start);
}

/* Many a static program has no index. */
static bool list_functions(FrameTable *t)
{
	GElf_Shdr section;
	EhEntry entry;

	if (!gelf_getshdr(elf_section_named(t->elf, ".eh_frame"), &section) ||
	    section.sh_type == SHT_NOBITS)
		return false;

	for (uint64_t at = 0;
	     at < section.sh_size && eh_entry_read(cursor_at(t, section.sh_addr + at), &entry);
	     at += entry.size) {
		Cie cie;
		CodeRange range = read_fde(t, &entry, &cie);

		if (range.size > 0)
			buffer_put(&t->functions, &(Function){ range.start, section.sh_addr + at },
				   sizeof(Function));
	}

	t->index.n = t->functions.error ? 0 : t->functions.size / sizeof(Function);
	if (t->index.n > 0)
		qsort(t->functions.data, t->index.n, sizeof(Function), compare_functions);
	return t->index.n > 0;
}

static bool find_index(FrameTable *t)
{
	GElf_Phdr s;

	for (int i = 0; gelf_getphdr(t->elf, i, &s); i++)
		if (s.p_type == PT_GNU_EH_FRAME)
			return eh_index_read(cursor_at(t, s.p_vaddr), s.p_filesz, &t->index);

	return false;
}

void frame_table_init(FrameTable *t, Elf *elf)
{
	*t = (FrameTable){ elf, .segment.ident = (const unsigned char *)elf_getident(elf, NULL) };
	if (!t->segment.ident || (!find_index(t) && !list_functions(t)))
		frame_table_clear(t);
}

void frame_table_clear(FrameTable *t)
{
	buffer_clear(&t->functions);
	*t = (FrameTable){};
}

static inline Function function_at(FrameTable *t, uint64_t position)
{
	Function function;
	Cursor c;

	if (t->functions.size > 0)
		return ((const Function *)t->functions.data)[position];

	c = cursor_at(t, t->index.items + position * EH_INDEX_ITEM_SIZE);
	function.start = eh_index_address(&t->index, &c);
	function.fde = eh_index_address(&t->index, &c);
	return function;
}

bool frame_table_find(FrameTable *t, uint64_t address, FrameRow *out)
{
	uint64_t low = 0, high = t->index.n;
	CodeRange range;
	EhEntry fde;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (function_at(t, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	if (low == 0 || !eh_entry_read(cursor_at(t, function_at(t, low - 1).fde), &fde))
		return false;

	range = read_fde(t, &fde, &out->cie);
	if (address - range.start >= range.size)
		return false;

	if (out->cie.has_data)
		cursor_block(&fde.body);
	return frame_row_run(out, fde.body, range.start, address);
}
