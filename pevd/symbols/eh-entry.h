/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <dwarf.h>
#include <elf.h>
#include <endian.h>

#include "base/buffer.h"

/*
 * The entries of .eh_frame, and its index .eh_frame_hdr, as the Linux Standard Base has them. An FDE
 * describes one function, and refers to a CIE for what it shares with others.
 */

/* Bytes of a file, and where the next of them is in memory. A failure is kept in the reader. */
typedef struct Cursor {
	Reader in;
	uint64_t address;
	const unsigned char *ident; /* the file's */
} Cursor;

static ALWAYS_INLINE uint64_t cursor_unsigned(Cursor *c, size_t size)
{
	const uint8_t *bytes = reader_take(&c->in, size);
	uint64_t value = 0;

	c->address += size;
	if (!bytes)
		return 0;

	memcpy(&value, bytes, size);
	return c->ident[EI_DATA] == ELFDATA2MSB ? be64toh(value) >> (64 - 8 * size) :
						  le64toh(value);
}

uint64_t cursor_uleb128(Cursor *c);
int64_t cursor_sleb128(Cursor *c);
/* In one of the encodings DW_EH_PE_*. */
uint64_t cursor_address(Cursor *c, uint8_t encoding);
/* Takes the bytes that follow their number. */
Cursor cursor_block(Cursor *c);

typedef struct EhEntry {
	uint64_t size; /* up to the next entry */
	bool is_cie;
	uint64_t cie; /* an FDE's, by its address */
	Cursor body; /* the rest of it, as far as the cursor had that */
	bool is_whole;
} EhEntry;

/* False at the end of the table. */
bool eh_entry_read(Cursor at, EhEntry *out);

typedef struct Cie {
	uint64_t code_factor, return_column;
	int64_t data_factor;
	uint8_t encoding; /* of the addresses in its FDEs */
	bool has_data; /* each FDE has a block before its instructions */
	bool is_signal;
	Cursor instructions;
} Cie;

bool eh_entry_read_cie(const EhEntry *entry, Cie *out);

/* The code that one FDE describes. It is empty where there is none. */
typedef struct CodeRange {
	uint64_t start, size;
} CodeRange;

/* Takes it from the start of an FDE's body. */
CodeRange eh_entry_read_range(EhEntry *fde, uint8_t encoding);

/* It is sorted. An item has a function's start and then its FDE, both counted from the header. */
typedef struct EhIndex {
	uint64_t header, items, n;
} EhIndex;

#define EH_INDEX_ITEM_SIZE 8

/* False unless it has items, in the only form that linkers give them. `size` is its segment's. */
bool eh_index_read(Cursor header, uint64_t size, EhIndex *out);

/* Takes half of an item. */
static ALWAYS_INLINE uint64_t eh_index_address(const EhIndex *index, Cursor *c)
{
	uint64_t address = index->header + (int32_t)cursor_unsigned(c, 4);

	return c->ident[EI_CLASS] == ELFCLASS32 ? (uint32_t)address : address;
}
