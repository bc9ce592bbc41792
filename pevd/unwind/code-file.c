/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/code-file.h"

#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "symbols/found.h"
#include "symbols/identity.h"
#include "symbols/sampled-file.h"
#include "symbols/store.h"
#include "unwind/arm64-code.h"

/* Of the loader's or a C library's first instructions, which often are in no table. */
#define MAX_ENTRY_SIZE 128
#define MAX_DYNAMIC_SIZE 4096

void code_file_adopt(CodeFile *f, Elf *elf)
{
	const Elf64_Ehdr *header = elf64_getehdr(elf);

	if (!header || header->e_machine != MACHINE || MACHINE == EM_NONE) {
		elf_end(elf);
		return;
	}

	f->elf = elf;
	frame_table_init(&f->table, elf);
}

/* Every process of our own kind has the same. */
static int open_vdso(CodeFile *f)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header || MACHINE == EM_NONE)
		return 0;

	f->vdso_size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	f->vdso = malloc(f->vdso_size);
	if (!f->vdso)
		return -ENOMEM;

	elf_version(EV_CURRENT);
	code_file_adopt(f, elf_memory(memcpy(f->vdso, header, f->vdso_size), f->vdso_size));
	f->is_systems = true;
	return 0;
}

static bool is_on_own_file_system(int fd)
{
	static struct stat own;
	struct stat st;

	return (own.st_ino != 0 || stat("/proc/self/exe", &own) == 0) && fstat(fd, &st) == 0 &&
	       st.st_dev == own.st_dev;
}

int code_file_open(CodeFile *f, const char *key, uint32_t pid)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
	CLEANUP(freep) char *path = NULL;
	char identity[BUILD_ID_SIZE], number[12];
	size_t length = strcspn(key, " ");
	const char *name = key + length + (key[length] == ' ');
	Elf *elf;

	*f = (CodeFile){};
	if (streq(name, "[vdso]"))
		return open_vdso(f);

	snprintf(identity, sizeof(identity), "%.*s", (int)length, key);
	if ((name[0] != '/' && !found_is_needed(name, identity)) || !identity_is_valid(identity))
		return 0;

	path = path_undeleted(name);
	if (!path)
		return -ENOMEM;

	snprintf(number, sizeof(number), "%" PRIu32, pid);
	if ((path[0] != '/' || sampled_file_open(number, identity, path, &file) < 0) &&
	    store_open_copy(identity, &file) < 0)
		return -ENOENT;

	/* Mapped, for a few pages of a table can be all that is needed of many megabytes. */
	elf = elf_begin(file.fd, ELF_C_READ_MMAP, NULL);
	if (elf && elf_cntl(elf, ELF_C_FDDONE) == 0)
		code_file_adopt(f, elf);
	else
		elf_end(elf);
	f->is_systems = is_on_own_file_system(file.fd);
	return 0;
}

void code_file_close(CodeFile *f)
{
	frame_table_clear(&f->table);
	elf_end(f->elf);
	free(f->vdso);
	*f = (CodeFile){};
}

static bool find_address(Elf *elf, uint64_t offset, uint64_t *out)
{
	const Elf64_Phdr *segments = elf64_getphdr(elf);
	size_t n;

	if (!segments || elf_getphdrnum(elf, &n) < 0)
		return false;

	for (size_t i = 0; i < n; i++) {
		Elf64_Phdr segment;

		/* The file says where they are, so they need not be aligned. */
		memcpy(&segment, (const uint8_t *)segments + i * sizeof(segment), sizeof(segment));
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset - segment.p_offset < segment.p_filesz) {
			*out = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}

	return false;
}

static bool is_in_table(CodeFile *f, uint64_t address)
{
	FrameRow row;

	return frame_table_find(&f->table, address, &row);
}

static bool needs_libraries(Elf *elf, const GElf_Phdr *dynamic)
{
	size_t size = 0;
	const char *image = elf_rawfile(elf, &size);
	Reader in = reader_of(image, size);
	Elf64_Dyn entry;

	reader_take(&in, MIN(dynamic->p_offset, size));
	in.left = MIN(in.left, MAX_DYNAMIC_SIZE);
	do
		reader_get(&in, &entry, sizeof(entry));
	while (entry.d_tag != DT_NULL && entry.d_tag != DT_NEEDED);

	return entry.d_tag == DT_NEEDED;
}

/* Older linkers give a library an entry too, at the start of its code, and no table covers that. */
static bool can_be_run(Elf *elf)
{
	GElf_Phdr segment, dynamic = {};

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_INTERP)
			return true;
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
	}

	return dynamic.p_type != PT_DYNAMIC || !needs_libraries(elf, &dynamic);
}

/* Whether it lies in a run of code that begins at the file's entry, and that the table leaves out. */
static bool is_bare_entry(CodeFile *f, uint64_t address)
{
	uint64_t entry = elf64_getehdr(f->elf)->e_entry;

	if (!f->table.elf || entry == 0 || address - entry >= MAX_ENTRY_SIZE)
		return false;

	for (uint64_t at = entry; at < address; at += 4)
		if (is_in_table(f, at))
			return false;

	return !is_in_table(f, address) && can_be_run(f->elf);
}

/* On arm64 a table says that there is no caller only from the second instruction on. */
static bool is_start(const CodeFile *f, uint64_t address)
{
	return address == elf64_getehdr(f->elf)->e_entry && can_be_run(f->elf);
}

/* Code that is known by its instructions. */
static void recognize(const CodeFile *f, uint64_t offset, Rule *rule)
{
	size_t size = 0;
	const uint8_t *image = (const uint8_t *)elf_rawfile(f->elf, &size);
	int frame;

	if (!image || rule_from_clone(image, size, offset, rule) || MACHINE != EM_AARCH64)
		return;

	frame = rule->kind == RULE_NONE && f->vdso && arm64_vdso_is_frameless(f->elf, offset) ?
			0 :
			arm64_stub_frame(image, size, offset);
	if (frame >= 0)
		rule_of_leaf(frame, rule);
}

static GoTable find_go_table(Elf *elf)
{
	Elf_Scn *section = elf_section_named(elf, ".gopclntab") ?:
				   elf_section_named(elf, ".data.rel.ro.gopclntab");
	const Elf_Data *data = section ? elf_section_data(section) : NULL;
	GElf_Shdr text;

	if (!data || !gelf_getshdr(elf_section_named(elf, ".text"), &text))
		return (GoTable){};

	return go_table_of(reader_of(data->d_buf, data->d_size), text.sh_addr, text.sh_size);
}

static bool find_go_rule(CodeFile *f, uint64_t address, Rule *out)
{
	if (!f->has_sought_go)
		f->go = find_go_table(f->elf);

	f->has_sought_go = true;
	return go_table_find_rule(&f->go, address, out);
}

void code_file_find_rule(CodeFile *f, uint64_t offset, Rule *out)
{
	uint64_t address = 0;
	bool is_code = f->elf && find_address(f->elf, offset, &address);

	if (f->vdso && rule_from_vdso(f->vdso, f->vdso_size, offset, out))
		return;

	rule_from_table(is_code ? &f->table : NULL, address, out);
	if (out->kind == RULE_NONE && is_code && find_go_rule(f, address, out))
		return;

	if (is_code && (out->kind == RULE_NONE ? is_bare_entry(f, address) : is_start(f, address)))
		out->kind = RULE_ENTRY;
	else if (is_code && (out->kind == RULE_NONE || !CALL_PUSHES_ADDRESS))
		recognize(f, offset, out);
}
