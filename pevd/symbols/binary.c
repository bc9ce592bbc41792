/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/binary.h"

#include <link.h>
#include <sys/auxv.h>

#include "model/jit.h"
#include "symbols/eh-frame.h"
#include "symbols/file-symbols.h"
#include "symbols/functions.h"
#include "symbols/identity.h"
#include "symbols/store.h"

/* UINT64_MAX if it is not code. */
static uint64_t address_of(const Binary *b, uint64_t file_offset)
{
	const GElf_Phdr *segments = (const GElf_Phdr *)b->segments.data;

	for (size_t i = 0; i < b->segments.size / sizeof(*segments); i++) {
		uint64_t within = file_offset - segments[i].p_offset;

		if (within < segments[i].p_filesz)
			return segments[i].p_vaddr + within;
	}

	return UINT64_MAX;
}

static int compare_addresses(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void make_sorted_addresses(const Binary *b, Buffer *offsets)
{
	uint64_t *all = (uint64_t *)offsets->data;
	size_t n = offsets->size / sizeof(*all);

	for (size_t i = 0; i < n; i++)
		all[i] = address_of(b, all[i]);
	if (n > 0)
		qsort(all, n, sizeof(*all), compare_addresses);
}

static bool holds_any(const Buffer *addresses, uint64_t start, uint64_t size)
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
			return true;
	}

	return false;
}

static int find_unnamed(Binary *b, const ElfFile *file, const Buffer *wanted)
{
	const uint64_t *all = (const uint64_t *)wanted->data;
	size_t n;

	for (size_t i = 0; i < wanted->size / sizeof(*all) && all[i] != UINT64_MAX; i++)
		if ((i == 0 || all[i] != all[i - 1]) && !symtab_find(&b->symbols, all[i]))
			buffer_put_u64(&b->addresses, all[i]);

	n = b->addresses.size / sizeof(*all);
	if (b->addresses.error || !buffer_extend(&b->ranges, n * sizeof(CodeRange)))
		return -ENOMEM;

	return eh_frame_find(file, (const uint64_t *)b->addresses.data, n,
			     (CodeRange *)b->ranges.data);
}

static void read_symbols(Elf *elf, const char *path, const Buffer *wanted, Symtab *out)
{
	GElf_Ehdr header;
	bool is_arm = gelf_getehdr(elf, &header) && header.e_machine == EM_ARM;

	for (Functions f = functions_of(elf, path); functions_next(&f);) {
		/* On 32-bit Arm, the lowest bit marks Thumb code. */
		uint64_t start = f.symbol.st_value - (is_arm ? f.symbol.st_value & 1 : 0);

		if (holds_any(wanted, start, f.symbol.st_size))
			symtab_add(out, start, f.symbol.st_size, f.name, f.global);
	}
}

static int read_elf(Binary *b, const ElfFile *file, const char *path, const char *identity,
		    Buffer *wanted)
{
	Elf *elf = file->elf;
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return 0;
	b->abi = header.e_machine << 8 | header.e_ident[EI_CLASS];

	/* Never from the debug file, whose segments have other offsets. */
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
			buffer_put(&b->segments, &segment, sizeof(segment));

	make_sorted_addresses(b, wanted);

	return b->segments.error								  ?:
		       file_symbols_read(file, path, identity, wanted, read_symbols, &b->symbols) ?:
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
		       symtab_find(&b->symbols, address_of(b, file_offset));
}

bool binary_function_start(const Binary *b, uint64_t file_offset, uint64_t *out)
{
	const uint64_t *all = (const uint64_t *)b->addresses.data, *found;
	uint64_t address = address_of(b, file_offset), start;
	const CodeRange *range;

	found = all ? bsearch(&address, all, b->addresses.size / sizeof(*all), sizeof(*all),
			      compare_addresses) :
		      NULL;
	if (!found)
		return false;

	range = (const CodeRange *)b->ranges.data + (found - all);
	start = file_offset - (address - range->start);
	if (range->size == 0 || address_of(b, start) != range->start)
		return false;

	*out = start;
	return true;
}
