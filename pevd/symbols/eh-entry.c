/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/eh-entry.h"

static inline uint64_t read_leb128(Cursor *c, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint64_t byte = cursor_unsigned(c, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && byte & 0x40 ? value | ~UINT64_C(0x7f) << shift : value;
	}

	c->in.error = -EBADMSG;
	return 0;
}

uint64_t cursor_uleb128(Cursor *c)
{
	return read_leb128(c, false);
}

int64_t cursor_sleb128(Cursor *c)
{
	return (int64_t)read_leb128(c, true);
}

static uint64_t read_number(Cursor *c, uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_absptr:
		return cursor_unsigned(c, c->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8);
	case DW_EH_PE_udata4:
		return cursor_unsigned(c, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_unsigned(c, 4);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_unsigned(c, 8);
	default:
		c->in.error = -EBADMSG;
		return 0;
	}
}

uint64_t cursor_address(Cursor *c, uint8_t encoding)
{
	uint64_t address = (encoding & 0xf0) == DW_EH_PE_pcrel ? c->address : 0;

	if (encoding & 0xf0 & ~DW_EH_PE_pcrel)
		c->in.error = -EBADMSG;

	address += read_number(c, encoding);
	return c->ident[EI_CLASS] == ELFCLASS32 ? (uint32_t)address : address;
}

Cursor cursor_block(Cursor *c)
{
	uint64_t size = cursor_uleb128(c);
	Cursor block = *c;

	reader_take(&c->in, MIN(size, (uint64_t)SIZE_MAX));
	c->address += size;
	block.in.left = c->in.error ? 0 : size;
	block.in.error = c->in.error;
	return block;
}

bool eh_entry_read(Cursor at, EhEntry *out)
{
	uint64_t length = cursor_unsigned(&at, 4), from = at.address;
	uint64_t distance = cursor_unsigned(&at, 4);

	/* The largest length announces the 64-bit form, which no linker makes. */
	if (at.in.error || length < 4 || length == UINT32_MAX)
		return false;

	*out = (EhEntry){ 4 + length, distance == 0, from - distance, at,
			  length - 4 <= at.in.left };
	out->body.in.left = MIN((uint64_t)at.in.left, length - 4);
	return true;
}

/* Each letter of the augmentation has its part of the data, in that order. */
static bool read_augmentation(const char *letters, Cursor data, Cie *cie)
{
	for (; *letters; letters++)
		if (*letters == 'R')
			cie->encoding = cursor_unsigned(&data, 1);
		else if (*letters == 'P')
			read_number(&data, cursor_unsigned(&data, 1));
		else if (*letters == 'L')
			cursor_unsigned(&data, 1);
		else if (*letters == 'S')
			cie->is_signal = true;
		else if (!strchr("BG", *letters))
			return false;

	return !data.in.error;
}

bool eh_entry_read_cie(const EhEntry *entry, Cie *out)
{
	Cursor c = entry->body;
	uint64_t version = cursor_unsigned(&c, 1);
	const char *letters = (const char *)c.in.data;

	while (cursor_unsigned(&c, 1) != 0)
		continue;
	if (c.in.error || !entry->is_cie || (version != 1 && version != 3 && version != 4))
		return false;
	/* The sizes of an address and of a segment. */
	if (version == 4)
		cursor_unsigned(&c, 2);

	*out = (Cie){ .encoding = DW_EH_PE_absptr, .has_data = letters[0] == 'z' };
	out->code_factor = cursor_uleb128(&c);
	out->data_factor = cursor_sleb128(&c);
	out->return_column = version == 1 ? cursor_unsigned(&c, 1) : cursor_uleb128(&c);
	if (out->has_data ? !read_augmentation(letters + 1, cursor_block(&c), out) : letters[0])
		return false;

	out->instructions = c;
	return !c.in.error;
}

CodeRange eh_entry_read_range(EhEntry *fde, uint8_t encoding)
{
	uint64_t start = cursor_address(&fde->body, encoding);
	uint64_t size = read_number(&fde->body, encoding);

	return fde->body.in.error || size > INT32_MAX ? (CodeRange){} : (CodeRange){ start, size };
}

bool eh_index_read(Cursor header, uint64_t size, EhIndex *out)
{
	Cursor c = header;
	uint8_t version = cursor_unsigned(&c, 1), of_pointer = cursor_unsigned(&c, 1);
	uint8_t of_count = cursor_unsigned(&c, 1), of_items = cursor_unsigned(&c, 1);

	read_number(&c, of_pointer);
	out->n = read_number(&c, of_count);
	out->header = header.address;
	out->items = c.address;

	return !c.in.error && version == 1 && of_items == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	       out->n <= size / EH_INDEX_ITEM_SIZE;
}
