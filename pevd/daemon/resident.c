/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/resident.h"

#include <link.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/macro.h"

#define MMAP_THRESHOLD (128 << 10)

void resident_init(void)
{
	/* Else glibc raises it to the largest block ever freed, and keeps that much for good. */
	(void)mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	/* A huge page would make the spare room of a growing table resident. */
	(void)prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

/* Then the loader has written to its code, and the file does not have what the pages do. */
static bool has_text_relocations(const ElfW(Dyn) * entry)
{
	for (; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_TEXTREL ||
		    (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_TEXTREL))
			return true;

	return false;
}

static int unmap_code(struct dl_phdr_info *object, size_t size, void *userdata)
{
	const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum;
	uintptr_t page = getpagesize();

	for (const ElfW(Phdr) *part = first; part < end; part++)
		if (part->p_type == PT_DYNAMIC &&
		    has_text_relocations((const void *)(object->dlpi_addr + part->p_vaddr)))
			return 0;

	/* Backwards, for the headers are in the first. A page at a segment's edge may have data too. */
	for (const ElfW(Phdr) *part = end; part-- > first;) {
		uintptr_t start = object->dlpi_addr + part->p_vaddr;
		uintptr_t from = (start + page - 1) / page * page;
		uintptr_t to = (start + part->p_filesz) / page * page;

		if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) && from < to)
			(void)madvise((void *)from, to - from, MADV_DONTNEED);
	}

	return 0;
}

void resident_shed(void)
{
	(void)malloc_trim(0);
	(void)dl_iterate_phdr(unmap_code, NULL);
}
