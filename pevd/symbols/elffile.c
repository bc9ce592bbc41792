/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/elffile.h"

#include <fcntl.h>

#include "base/buffer.h"
#include "base/text.h"

#define MAX_NOTES_SIZE 65536
#define MAX_SECTION_SIZE (512 << 20)

int regular_file_reopen(int handle)
{
	char link[32];
	struct stat st;
	int fd;

	if (fstat(handle, &st) < 0)
		return negative_errno();
	/* Files such as /proc/kmsg are regular and block, but have no size. */
	if (!S_ISREG(st.st_mode) || st.st_size == 0)
		return -ENOEXEC;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? negative_errno() : fd;
}

int regular_file_open(const char *path)
{
	/* Opening a device is an act in itself, so look first, and then open what was seen. */
	CLEANUP(closep) int handle = open(path, O_PATH | O_CLOEXEC);

	return handle < 0 ? negative_errno() : regular_file_reopen(handle);
}

int elf_file_open(ElfFile *f, const char *path)
{
	return elf_file_adopt(f, regular_file_open(path));
}

int elf_file_adopt(ElfFile *f, int fd)
{
	if (fd < 0)
		return fd;

	/* Not mapped: its owner could cut it short, and end us with SIGBUS. */
	elf_version(EV_CURRENT);
	*f = (ElfFile){ .fd = fd, .elf = elf_begin(fd, ELF_C_READ, NULL) };
	if (elf_kind(f->elf) != ELF_K_ELF) {
		elf_file_close(f);
		return -ENOEXEC;
	}

	return 0;
}

void elf_file_close(ElfFile *f)
{
	elf_end(f->elf);
	closep(&f->fd);
	free(f->image);
	free(f->origin);
	*f = ELF_FILE_NONE;
}

int elf_file_stat(const ElfFile *f, struct stat *out)
{
	if (!f->origin)
		return fstat(f->fd, out) < 0 ? negative_errno() : 0;

	*out = *f->origin;
	return 0;
}

static const void *take_padded(Reader *in, size_t n)
{
	const void *data = reader_take(in, n);

	reader_take(in, MIN(-n % 4, in->left));
	return data;
}

bool notes_build_id(const void *notes, size_t size, char out[BUILD_ID_SIZE])
{
	Reader in = reader_of(notes, size);

	while (in.left > 0) {
		const void *name, *id;
		GElf_Nhdr note;

		reader_get(&in, &note, sizeof(note));
		name = take_padded(&in, note.n_namesz);
		id = take_padded(&in, note.n_descsz);
		if (in.error)
			break;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0 &&
		    note.n_descsz <= BUILD_ID_SIZE / 2) {
			text_hex(out, id, note.n_descsz);
			return true;
		}
	}

	return false;
}

static bool range_build_id(Elf *elf, uint64_t offset, uint64_t size, char out[BUILD_ID_SIZE])
{
	Elf_Data *data = elf_getdata_rawchunk(elf, offset, MIN(size, MAX_NOTES_SIZE), ELF_T_NHDR);

	return data && notes_build_id(data->d_buf, data->d_size, out);
}

char *elf_build_id(Elf *elf, char out[BUILD_ID_SIZE])
{
	GElf_Phdr segment;
	GElf_Shdr section;

	/* The kernel looks in a program's segments. Modules and debug files go by sections. */
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE &&
		    range_build_id(elf, segment.p_offset, segment.p_filesz, out))
			return out;

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s));)
		if (gelf_getshdr(s, &section) && section.sh_type == SHT_NOTE &&
		    range_build_id(elf, section.sh_offset, section.sh_size, out))
			return out;

	out[0] = '\0';
	return out;
}

static const char *section_refusal(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED)
		return "its symbols or strings are compressed, and pevd unpacks no section";

	return header.sh_size > MAX_SECTION_SIZE ? "its symbols or strings have more than 512 MiB" :
						   NULL;
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
	Elf_Data *data = section_refusal(section) ? NULL : elf_getdata(section, NULL);

	return data && data->d_buf ? data : NULL;
}

const char *elf_string(const Elf_Data *strings, uint64_t offset)
{
	const char *bytes = strings && offset < strings->d_size ? strings->d_buf : NULL;

	return bytes && bytes[strings->d_size - 1] == '\0' ? bytes + offset : NULL;
}

static Elf_Scn *section_of_names(Elf *elf)
{
	size_t index;

	return elf_getshdrstrndx(elf, &index) < 0 ? NULL : elf_getscn(elf, index);
}

const char *elf_refusal(Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *symbols = elf_symbol_section(elf, &header);
	Elf_Scn *strings = symbols ? elf_getscn(elf, header.sh_link) : NULL;

	return section_refusal(symbols)		?:
		       section_refusal(strings) ?:
						  section_refusal(section_of_names(elf));
}

Elf_Scn *elf_section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s));)
		if (gelf_getshdr(s, header) && header->sh_type == type)
			return s;

	return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	const Elf_Data *names = elf_section_data(section_of_names(elf));
	GElf_Shdr header;

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s));)
		if (gelf_getshdr(s, &header) &&
		    streq(elf_string(names, header.sh_name) ?: "", name))
			return s;

	return NULL;
}

const char *elf_section_name(Elf *elf, const GElf_Shdr *header)
{
	return elf_string(elf_section_data(section_of_names(elf)), header->sh_name) ?: "";
}

Elf_Scn *elf_symbol_section(Elf *elf, GElf_Shdr *header)
{
	Elf_Scn *full = elf_section_of_type(elf, SHT_SYMTAB, header);

	return full ?: elf_section_of_type(elf, SHT_DYNSYM, header);
}

Elf_Scn *elf_mini_debug_section(Elf *elf, GElf_Shdr *header)
{
	Elf_Scn *section = elf_section_of_type(elf, SHT_SYMTAB, header) ?
				   NULL :
				   elf_section_named(elf, ".gnu_debugdata");

	return gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS ? section : NULL;
}

bool elf_has_own_names(Elf *elf)
{
	GElf_Shdr header;

	return elf_section_of_type(elf, SHT_SYMTAB, &header) ||
	       elf_mini_debug_section(elf, &header);
}
