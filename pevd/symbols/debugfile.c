/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/debugfile.h"

#include <endian.h>
#include <zlib.h>

#include "symbols/refusal.h"
#include "symbols/sysroot.h"

#define DEBUG_DIR "/usr/lib/debug"
#define MAX_CHECKSUMMED (INT64_C(1) << 32)

/* What a file says of its debug file. The checksum counts only where there is no build ID. */
typedef struct Proof {
	char build_id[BUILD_ID_SIZE];
	GElf_Word crc;
} Proof;

static bool has_checksum(int fd, uint32_t expected)
{
	uLong crc = crc32(0, NULL, 0);
	uint8_t chunk[65536];
	ssize_t n = -1;

	for (off_t at = 0; at < MAX_CHECKSUMMED; at += n) {
		n = pread(fd, chunk, sizeof(chunk), at);
		if (n <= 0)
			break;
		crc = crc32(crc, chunk, n);
	}

	return n == 0 && crc == expected;
}

static bool try_open(const char *path, const Proof *proof, ElfFile *f)
{
	char build_id[BUILD_ID_SIZE];
	GElf_Shdr header;

	if (elf_file_open(f, path) < 0)
		return false;

	if (elf_section_of_type(f->elf, SHT_SYMTAB, &header) &&
	    (proof->build_id[0] ? streq(proof->build_id, elf_build_id(f->elf, build_id)) :
				  has_checksum(f->fd, proof->crc))) {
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

int debug_file_open(Elf *elf, const char *path, ElfFile *out)
{
	static const char *const beside[] = { "", "/.debug" };
	const char *slash = strrchr(path, '/'), *link, *id;
	char candidate[PATH_MAX];
	Proof proof = {};
	int n;

	id = elf_build_id(elf, proof.build_id);
	if (id[0]) {
		sysroot_path(candidate, DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
		if (try_open(candidate, &proof, out))
			return 0;
	}

	link = read_link(elf, &proof.crc);
	if (!link || !slash || strchr(link, '/'))
		return -ENOENT;

	n = slash - path;
	for (size_t i = 0; i < ELEMENTSOF(beside); i++)
		if (snprintf(candidate, PATH_MAX, "%.*s%s/%s", n, path, beside[i], link) <
			    PATH_MAX &&
		    try_open(candidate, &proof, out))
			return 0;

	sysroot_path(candidate, DEBUG_DIR "%.*s/%s", n, path, link);
	return try_open(candidate, &proof, out) ? 0 : -ENOENT;
}
