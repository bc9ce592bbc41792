/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel tells a mapping's path and build ID, and nothing more. If several files had both, any of
 * them may be the one that was sampled, so a name holds only if none of them has another.
 */
#include "symbols/file-symbols.h"

#include "symbols/debugfile.h"
#include "symbols/mini-debug.h"
#include "symbols/rooted.h"
#include "symbols/store-variants.h"

typedef struct Witness {
	struct stat st;
	uint32_t owner;
	bool is_whole; /* it knows more than the exported names */
	Symtab symbols;
} Witness;

typedef struct Hearing {
	const char *path, *identity;
	const Buffer *addresses;
	SymbolReader *reader;
	GElf_Phdr code; /* of the file by which the addresses were worked out */

	/* The file itself, and two lists of variants. */
	Witness witnesses[1 + 2 * STORE_MAX_VARIANTS];
	size_t n;
} Hearing;

static void hearing_clear(Hearing *h)
{
	while (h->n > 0)
		symtab_clear(&h->witnesses[--h->n].symbols);
}

static GElf_Phdr first_code_segment(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			return segment;

	return (GElf_Phdr){};
}

/* Returns whether there was more than .dynsym, or -ENOMEM. */
static int read_symbols(const Hearing *h, const ElfFile *file, Symtab *out)
{
	CLEANUP(elf_file_close) ElfFile other = ELF_FILE_NONE;
	GElf_Shdr section;
	int r = 0;

	if (elf_section_of_type(file->elf, SHT_SYMTAB, &section)) {
		h->reader(file->elf, h->path, h->addresses, out);
	} else if (debug_file_open(file->elf, h->path, &other) == 0) {
		h->reader(other.elf, h->path, h->addresses, out);
	} else {
		h->reader(file->elf, h->path, h->addresses, out);
		r = mini_debug_open(file, h->path, &other);
		if (r == 0)
			h->reader(other.elf, h->path, h->addresses, out);
	}

	return r == -ENOMEM ? r : symtab_sort(out) ?: r == 0;
}

static int hear(Hearing *h, const ElfFile *file, bool is_copy)
{
	Witness *w = &h->witnesses[h->n];
	int r;

	*w = (Witness){ .owner = store_owner_of_file(file, is_copy) };
	(void)fstat(file->fd, &w->st);
	for (size_t i = 0; i < h->n; i++)
		if (is_same_file(&h->witnesses[i].st, &w->st))
			return 0;

	h->n++;
	r = read_symbols(h, file, &w->symbols);
	w->is_whole = r > 0;
	return MIN(r, 0);
}

/* Returns -ESTALE if one of them is missing, or has its code at other addresses. */
static int hear_those_at_path(Hearing *h)
{
	int r = 0;

	for (unsigned int n = 0; n < STORE_MAX_VARIANTS && r == 0 && h->path[0]; n++) {
		CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;

		r = store_open_variant(h->identity, h->path, n, &file);
		if (r < 0)
			return r == -ENOEXEC ? -ESTALE : 0;
		if (first_code_segment(file.elf).p_vaddr != h->code.p_vaddr)
			return -ESTALE;

		r = hear(h, &file, true);
	}

	return r;
}

/* Anyone can make a file with any build ID, so only root's and the same owner's are asked. */
static int hear_those_elsewhere(Hearing *h, uint32_t owner)
{
	int r = 0;

	for (unsigned int n = 0; n < STORE_MAX_VARIANTS && r == 0; n++) {
		CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
		int opened = store_open_variant(h->identity, STORE_ANY_PATH, n, &file);
		GElf_Phdr code;
		uint32_t other;

		if (opened == -ENOEXEC)
			continue;
		if (opened < 0)
			break;

		code = first_code_segment(file.elf);
		other = store_owner_of_file(&file, true);
		if ((other == 0 || other == owner) && code.p_vaddr == h->code.p_vaddr &&
		    code.p_memsz == h->code.p_memsz)
			r = hear(h, &file, true);
	}

	return r;
}

static bool any_is_whole(const Hearing *h)
{
	for (size_t i = 0; i < h->n; i++)
		if (h->witnesses[i].is_whole)
			return true;

	return false;
}

static uint32_t owner_of(const Hearing *h)
{
	for (size_t i = 0; i < h->n; i++)
		if (h->witnesses[i].owner == 0)
			return 0;

	return h->witnesses[0].owner;
}

/* Others can cast doubt on the names of root's file, but cannot give it any. */
static const Witness *best_witness(const Hearing *h, uint64_t address, uint32_t owner)
{
	const Witness *best = NULL;

	for (const Witness *w = h->witnesses; w < h->witnesses + h->n; w++)
		if ((w->owner == 0 || owner != 0) && (!best || w->is_whole > best->is_whole) &&
		    symtab_find(&w->symbols, address))
			best = w;

	return best;
}

/* A file that knows only another alias of the function agrees too. */
static const char *agreed_name(const Hearing *h, uint64_t address, uint32_t owner)
{
	const Witness *best = best_witness(h, address, owner);

	for (const Witness *w = h->witnesses; best && w < h->witnesses + h->n; w++) {
		const char *name = symtab_find(&w->symbols, address);

		if (name && !symtab_has(&best->symbols, address, name))
			return NULL;
	}

	return best ? symtab_find(&best->symbols, address) : NULL;
}

static int conclude(Hearing *h, Symtab *out)
{
	const uint64_t *all = (const uint64_t *)h->addresses->data;
	uint32_t owner = owner_of(h);

	if (h->n == 1) {
		*out = h->witnesses[--h->n].symbols;
		return 0;
	}

	for (size_t i = 0; i < h->addresses->size / sizeof(*all); i++) {
		const char *name = i > 0 && all[i] == all[i - 1] ? NULL :
								   agreed_name(h, all[i], owner);

		if (name)
			symtab_add(out, all[i], 1, name, true);
	}

	return symtab_sort(out);
}

int file_symbols_read(const ElfFile *file, const char *path, const char *identity,
		      const Buffer *addresses, SymbolReader *reader, Symtab *out)
{
	CLEANUP(hearing_clear)
	Hearing h = {
		.path = path,
		.identity = identity,
		.addresses = addresses,
		.reader = reader,
		.code = first_code_segment(file->elf),
	};
	bool is_copy = store_is_copy(identity, file), is_guess;
	int r = hear_those_at_path(&h);
	GElf_Shdr section;

	/* What a stripped file says is covered by its build ID, and so holds in any case. */
	if (r == -ESTALE && elf_section_of_type(file->elf, SHT_SYMTAB, &section))
		return 0;
	if (r == -ESTALE)
		return read_symbols(&h, file, out) == -ENOMEM ? -ENOMEM : 0;

	/* The copy under the bare identity may be of a file that was somewhere else. */
	is_guess = is_copy && h.n == 0;
	if (r == 0 && (!is_copy || is_guess))
		r = hear(&h, file, is_copy);
	if (r == 0 && (is_guess || !any_is_whole(&h)))
		r = hear_those_elsewhere(&h, owner_of(&h));

	return r ?: conclude(&h, out);
}
