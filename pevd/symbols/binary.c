/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/binary.h"

#include <link.h>
#include <sys/auxv.h>

#include "model/jit.h"
#include "symbols/addresses.h"
#include "symbols/eh-frame.h"
#include "symbols/file-symbols.h"
#include "symbols/identity.h"
#include "symbols/store.h"

static void make_sorted_addresses(const Binary *b, Buffer *offsets)
{
	uint64_t *all = (uint64_t *)offsets->data;

	for (size_t i = 0; i < offsets->size / sizeof(*all); i++)
		all[i] = segments_address_of(&b->segments, all[i]);
	addresses_sort(offsets);
}

static int find_unnamed(Binary *b, const ElfFile *file, const Buffer *wanted)
{
	const uint64_t *all = (const uint64_t *)wanted->data;
	size_t n;

	for (size_t i = 0; i < wanted->size / sizeof(*all) && all[i] != NO_ADDRESS; i++)
		if ((i == 0 || all[i] != all[i - 1]) && !symtab_find(&b->symbols, all[i]))
			buffer_put_u64(&b->addresses, all[i]);

	n = b->addresses.size / sizeof(*all);
	if (b->addresses.error || !buffer_extend(&b->ranges, n * sizeof(CodeRange)))
		return -ENOMEM;

	return eh_frame_find(file, (const uint64_t *)b->addresses.data, n,
			     (CodeRange *)b->ranges.data);
}

static int read_elf(Binary *b, const ElfFile *file, const char *path, const char *identity,
		    Buffer *wanted)
{
	Elf *elf = file->elf;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return 0;
	b->abi = header.e_machine << 8 | header.e_ident[EI_CLASS];

	elf_build_id(elf, b->build_id);
	segments_read(elf, &b->segments);
	make_sorted_addresses(b, wanted);

	return b->segments.error ?:
		       file_symbols_read(file, path, identity, wanted, addresses_take_functions, &b->symbols) ?:
		       find_unnamed(b, file, wanted);
}

int binary_load(Binary *b, const char *name, const char *identity, Buffer *offsets)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	CLEANUP(freep) char *path = path_undeleted(name);

	if (!path || offsets->error)
		return -ENOMEM;
	if (jit_is_identity(identity))
		return perf_map_load(&b->listed, identity, offsets);
	if (!identity_is_valid(identity))
		return 0;

	/* The path comes first: anyone can have a copy kept under a library's build ID. */
	if ((path[0] == '/' && identity_open(identity, path, &file) == 0) ||
	    store_open_copy(identity, &file) == 0)
		return read_elf(b, &file, path, identity, offsets);

	return 0;
}

int binary_load_own_vdso(Binary *b, Buffer *offsets)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	size_t size;

	if (!header || offsets->error)
		return offsets->error;

	/* The section headers end the image. libelf wants memory that it may write to. */
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	file.image = malloc(size);
	if (!file.image)
		return -ENOMEM;

	elf_version(EV_CURRENT);
	file.elf = elf_memory(memcpy(file.image, header, size), size);
	return read_elf(b, &file, "", "", offsets);
}

void binary_clear(Binary *b)
{
	buffer_clear(&b->segments);
	symtab_clear(&b->symbols);
	perf_map_clear(&b->listed);
	buffer_clear(&b->addresses);
	buffer_clear(&b->ranges);
}

const char *binary_name(const Binary *b, uint64_t file_offset)
{
	return perf_map_name(&b->listed, file_offset) ?:
		       symtab_find(&b->symbols, segments_address_of(&b->segments, file_offset));
}

bool binary_function_start(const Binary *b, uint64_t file_offset, uint64_t *out)
{
	uint64_t address = segments_address_of(&b->segments, file_offset), start;
	ssize_t position = addresses_find(&b->addresses, address, 1);
	const CodeRange *range;

	if (position < 0)
		return false;

	range = (const CodeRange *)b->ranges.data + position;
	start = file_offset - (address - range->start);
	if (range->size == 0 || segments_address_of(&b->segments, start) != range->start)
		return false;

	*out = start;
	return true;
}
