/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/debugfile.h"

#include <endian.h>

#include "symbols/refusal.h"
#include "symbols/rooted.h"
#include "symbols/sysroot.h"

#define MAX_CHECKSUMMED (INT64_C(1) << 32)
/* Below another root, where the search holds up the keeping of all other files. */
#define MAX_CHECKSUMMED_ROOTED (INT64_C(256) << 20)
#define CRC_POLYNOMIAL 0xedb88320

/* What a file says of its debug file. The checksum counts only where there is no build ID. */
typedef struct Search {
	uint32_t tid; /* whose root it is below, or 0 for our own */
	char build_id[BUILD_ID_SIZE];
	GElf_Word crc;
} Search;

/* The CRC-32 of zlib, which pevd-keep does not link. */
static bool has_checksum(int fd, const Search *s)
{
	uint32_t table[256], crc = UINT32_MAX;
	uint8_t chunk[65536];
	struct stat st;

	if (fstat(fd, &st) < 0 || st.st_size > (s->tid ? MAX_CHECKSUMMED_ROOTED : MAX_CHECKSUMMED))
		return false;

	for (uint32_t i = 0; i < ELEMENTSOF(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? CRC_POLYNOMIAL : 0);
	}

	for (off_t at = 0; at < st.st_size;) {
		ssize_t n = pread(fd, chunk, sizeof(chunk), at);

		if (n <= 0)
			return false;
		for (ssize_t i = 0; i < n; i++)
			crc = crc >> 8 ^ table[(crc ^ chunk[i]) & 0xff];
		at += n;
	}

	return ~crc == s->crc;
}

static bool try_open(const char *path, const Search *s, ElfFile *f)
{
	char build_id[BUILD_ID_SIZE];
	GElf_Shdr header;

	if ((s->tid ? rooted_open_elf(s->tid, path, f) : elf_file_open(f, path)) < 0)
		return false;

	if (elf_section_of_type(f->elf, SHT_SYMTAB, &header) &&
	    (s->build_id[0] ? streq(s->build_id, elf_build_id(f->elf, build_id)) :
			      has_checksum(f->fd, s))) {
		if (!elf_refusal(f->elf))
			return true;
		refusal_log(path, elf_refusal(f->elf));
	}

	elf_file_close(f);
	return false;
}

/* The section has a file's name, padded to four bytes, and its checksum. */
static const char *read_link(Elf *elf, GElf_Word *crc)
{
	const Elf_Data *data = elf_section_data(elf_section_named(elf, ".gnu_debuglink"));
	size_t size = data && data->d_size > sizeof(*crc) ? data->d_size - sizeof(*crc) : 0;

	if (size == 0 || !memchr(data->d_buf, '\0', size))
		return NULL;

	memcpy(crc, (const char *)data->d_buf + size, sizeof(*crc));
	*crc = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB ? be32toh(*crc) : le32toh(*crc);
	return data->d_buf;
}

static bool try_debug_folder(const char *below, const Search *s, ElfFile *f)
{
	char path[PATH_MAX];

	if (s->tid == 0)
		return try_open(sysroot_path(path, DEBUG_DIR "%s", below), s, f);

	return snprintf(path, sizeof(path), DEBUG_DIR "%s", below) < PATH_MAX &&
	       try_open(path, s, f);
}

int debug_file_open_for(uint32_t tid, Elf *elf, const char *path, ElfFile *out)
{
	static const char *const beside[] = { "", "/.debug" };
	const char *slash = strrchr(path, '/'), *link, *id;
	char candidate[PATH_MAX];
	Search s = { .tid = tid };
	int n;

	id = elf_build_id(elf, s.build_id);
	if (id[0]) {
		snprintf(candidate, PATH_MAX, "/.build-id/%.2s/%s.debug", id, id + 2);
		if (try_debug_folder(candidate, &s, out))
			return 0;
	}

	link = read_link(elf, &s.crc);
	if (!link || !slash || strchr(link, '/'))
		return -ENOENT;

	n = slash - path;
	for (size_t i = 0; i < ELEMENTSOF(beside); i++)
		if (snprintf(candidate, PATH_MAX, "%.*s%s/%s", n, path, beside[i], link) <
			    PATH_MAX &&
		    try_open(candidate, &s, out))
			return 0;

	if (snprintf(candidate, PATH_MAX, "%.*s/%s", n, path, link) >= PATH_MAX)
		return -ENOENT;

	return try_debug_folder(candidate, &s, out) ? 0 : -ENOENT;
}

int debug_file_open(Elf *elf, const char *path, ElfFile *out)
{
	return debug_file_open_for(0, elf, path, out);
}
