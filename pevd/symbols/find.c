/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel gives a frame's build ID, and not its path. So this tries the likely files, the likeliest
 * first, until it has them all. A wrong guess costs only time: a file counts if it has the build ID.
 */
#include "symbols/find.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>

#include "base/file.h"
#include "base/log.h"
#include "base/pool.h"
#include "model/finding.h"
#include "symbols/found.h"
#include "symbols/identity.h"
#include "symbols/store.h"

/* As the sampler gives them: 20 bytes in hex, padded with zeros. */
#define ID_LENGTH 40
#define MAX_PROGRAMS 16384
#define MAX_LIBRARY_FOLDERS 64

typedef struct File {
	const char *pid, *identity, *name;
} File;

typedef struct Wanted {
	char key[ID_LENGTH];
	bool is_found;
} Wanted;

typedef struct Search {
	int dir_fd;
	Buffer files;
	Table wanted;
	size_t n_missing;
	Pool programs; /* those that were executed, and then their interpreters and libraries */
	Pool folders; /* in which some process has found a library */
	Pool tried; /* paths as they were put together, which recur with every program */
} Search;

static size_t n_files(const Search *s)
{
	return s->files.size / sizeof(File);
}

static const File *file_at(const Search *s, size_t i)
{
	return (const File *)s->files.data + i;
}

static Wanted *find_wanted(const Search *s, const char *build_id)
{
	char key[ID_LENGTH];

	memset(key, '0', sizeof(key));
	memcpy(key, build_id, strnlen(build_id, sizeof(key)));
	return build_id[0] ? table_find(&s->wanted, key) : NULL;
}

/* Without an identity of its own, it is known by its build ID. */
static void offer(Search *s, const ElfFile *file, const char *identity, const char *path)
{
	char build_id[BUILD_ID_SIZE];
	Wanted *wanted = find_wanted(s, elf_build_id(file->elf, build_id));

	if (!wanted || wanted->is_found)
		return;

	snprintf(build_id, sizeof(build_id), "%.*s", ID_LENGTH, wanted->key);
	wanted->is_found = found_write(s->dir_fd, build_id, identity ?: build_id, path) == 0;
	s->n_missing -= wanted->is_found;
}

static void try_path(Search *s, const char *path, const char *name)
{
	CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;

	if (s->n_missing > 0 && elf_file_open(&file, path) == 0)
		offer(s, &file, NULL, name);
}

static void try_known(Search *s, const File *known)
{
	CLEANUP(freep) char *path = path_undeleted(known->name);

	if (path && path[0] == '/')
		try_path(s, path, path);
}

static void try_copy(Search *s, const File *known)
{
	CLEANUP(elf_file_close) ElfFile copy = ELF_FILE_NONE;

	if (known->name[0] == '/' && identity_is_valid(known->identity) &&
	    store_open_copy(known->identity, &copy) == 0)
		offer(s, &copy, known->identity, known->name);
}

static bool is_new_try(Search *s, const char *path)
{
	uint32_t n = pool_size(&s->tried);

	return n >= MAX_PROGRAMS || pool_add(&s->tried, path) < 0 || pool_size(&s->tried) > n;
}

/*
 * That also reaches a file that has been deleted, or is in a container. Listing map_files would make
 * the kernel set up an inode for every mapping, and only one in five has code.
 */
static void try_mappings(Search *s, const char *pid)
{
	unsigned long number = strtoul(pid, NULL, 10);
	CLEANUP(fclosep) FILE *maps = NULL;
	CLEANUP(freep) char *line = NULL;
	char path[96], name[PATH_MAX];
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%lu/maps", number);
	maps = is_new_try(s, path) ? fopen(path, "re") : NULL;

	/* "00400000-00452000 r-xp 00000000 08:02 173521 /usr/bin/dbus-daemon" */
	while (maps && s->n_missing > 0 && getline(&line, &size, maps) > 0) {
		const char *mode = strchr(line, ' ');
		unsigned long long start, end;
		char *dash;
		ssize_t n;

		if (!mode || strlen(mode) < 4 || mode[3] != 'x')
			continue;

		start = strtoull(line, &dash, 16);
		end = strtoull(dash + 1, NULL, 16);
		snprintf(path, sizeof(path), "/proc/%lu/map_files/%llx-%llx", number, start, end);
		n = readlink(path, name, sizeof(name) - 1);
		name[MAX(n, 0)] = '\0';
		if (n > 0)
			try_path(s, path, name);
	}
}

/* By the name that a record of its mapping would have had. */
static void add_program(Search *s, const char *folder, const char *name)
{
	char path[PATH_MAX], real[PATH_MAX];

	if (pool_size(&s->programs) < MAX_PROGRAMS &&
	    snprintf(path, sizeof(path), "%s/%s", folder, name) < (int)sizeof(path) &&
	    is_new_try(s, path) && realpath(path, real))
		(void)pool_add(&s->programs, real);
}

static void add_interpreter(Search *s, const char *script)
{
	CLEANUP(closep) int fd = regular_file_open(script);
	char line[256] = "", *name = line + 2;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0 || !startswith(line, "#!"))
		return;

	name += strspn(name, " \t");
	name[strcspn(name, " \t\n")] = '\0';
	add_program(s, "", name);
}

static void add_library(Search *s, const char *program, const char *run_path, const char *name)
{
	CLEANUP(freep) char *list = strdup(run_path);
	char folder[PATH_MAX];

	for (char *rest = list, *entry; (entry = strsep(&rest, ":"));) {
		const char *below = startswith(entry, "$ORIGIN") ?: startswith(entry, "${ORIGIN}");

		snprintf(folder, sizeof(folder), "%.*s%s",
			 below ? (int)(strrchr(program, '/') - program) : 0, program,
			 below ?: entry);
		if (folder[0] == '/')
			add_program(s, folder, name);
	}

	for (uint32_t i = 0; i < pool_size(&s->folders); i++)
		add_program(s, pool_get(&s->folders, i), name);
}

static void add_libraries(Search *s, const char *program, Elf *elf)
{
	GElf_Shdr section;
	Elf_Scn *dynamic = elf_section_of_type(elf, SHT_DYNAMIC, &section);
	Elf_Data *data = elf_section_data(dynamic);
	const Elf_Data *strings = data ? elf_section_data(elf_getscn(elf, section.sh_link)) : NULL;
	const char *run_path = "";
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH)
			run_path = elf_string(strings, entry.d_un.d_val) ?: "";

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			add_library(s, program, run_path,
				    elf_string(strings, entry.d_un.d_val) ?: "");
}

/* From `first` on, with all that they bring. */
static void try_programs(Search *s, uint32_t first)
{
	for (uint32_t i = first; i < pool_size(&s->programs) && s->n_missing > 0; i++) {
		CLEANUP(elf_file_close) ElfFile file = ELF_FILE_NONE;
		char path[PATH_MAX];

		/* Adding to the pool moves its strings. */
		snprintf(path, sizeof(path), "%s", pool_get(&s->programs, i));
		if (elf_file_open(&file, path) < 0) {
			add_interpreter(s, path);
			continue;
		}

		offer(s, &file, NULL, path);
		add_libraries(s, path, file.elf);
	}
}

/* The folder that it was run in is not known, but its parent may still be there. */
static void try_relative_programs(Search *s)
{
	uint32_t first = pool_size(&s->programs);
	char real[PATH_MAX];
	Pool folders;
	glob_t links;

	if (glob("/proc/[0-9]*/cwd", GLOB_NOSORT, NULL, &links) != 0)
		return;

	pool_init(&folders);
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (realpath(links.gl_pathv[i], real))
			(void)pool_add(&folders, real);

	for (size_t i = 0; i < n_files(s); i++)
		for (uint32_t j = 0; j < pool_size(&folders); j++)
			if (!file_at(s, i)->identity[0] && file_at(s, i)->name[0] != '/')
				add_program(s, pool_get(&folders, j), file_at(s, i)->name);

	pool_clear(&folders);
	globfree(&links);
	try_programs(s, first);
}

static bool is_missing(const Search *s, const File *file)
{
	const Wanted *wanted = find_wanted(s, file->identity);

	return wanted && !wanted->is_found;
}

static void note_folder(Search *s, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", name);
	if (name[0] == '/' && strstr(strrchr(name, '/'), ".so") &&
	    pool_size(&s->folders) < MAX_LIBRARY_FOLDERS)
		(void)pool_add(&s->folders, dirname(path));
}

static void search(Search *s)
{
	for (size_t i = 0; i < n_files(s); i++)
		if (is_missing(s, file_at(s, i)))
			try_known(s, file_at(s, i));

	for (size_t i = 0; i < n_files(s); i++) {
		const File *file = file_at(s, i);

		if (found_is_needed(file->name, file->identity) && is_missing(s, file))
			try_mappings(s, file->pid);
		if (file->identity[0])
			note_folder(s, file->name);
	}

	for (size_t i = 0; i < n_files(s) && s->n_missing > 0; i++)
		if (!file_at(s, i)->identity[0] && file_at(s, i)->name[0] == '/')
			add_program(s, "", file_at(s, i)->name);
	try_programs(s, 0);

	/* Those that are known by their inodes. */
	for (size_t i = 0; i < n_files(s) && s->n_missing > 0; i++)
		if (startswith(file_at(s, i)->identity, "inode-"))
			try_known(s, file_at(s, i));
	for (size_t i = 0; i < n_files(s) && s->n_missing > 0; i++)
		try_copy(s, file_at(s, i));

	if (s->n_missing > 0)
		try_relative_programs(s);
}

static int read_files(Search *s, Reader in)
{
	while (in.left > 0 && !in.error) {
		File file;
		int position;

		file.pid = reader_string(&in);
		file.identity = reader_string(&in);
		file.name = reader_string(&in);
		buffer_put(&s->files, &file, sizeof(file));

		if (!found_is_needed(file.name, file.identity) || strlen(file.name) != ID_LENGTH ||
		    !identity_is_valid(file.name))
			continue;

		position = table_add(&s->wanted, file.name);
		if (position < 0)
			return position;
	}

	s->n_missing = s->wanted.n;
	return in.error ?: s->files.error;
}

/* Keeps what earlier searches have found, as long as the profile has a use for it. */
static int read_folder(Search *s)
{
	DIR *dir = fdopendir(found_open_folder());

	if (!dir)
		return negative_errno();

	for (const struct dirent *entry; (entry = readdir(dir));) {
		Wanted *wanted = find_wanted(s, entry->d_name);

		if (wanted && !wanted->is_found) {
			wanted->is_found = true;
			s->n_missing--;
		} else {
			unlinkat(s->dir_fd, entry->d_name, 0);
		}
	}

	closedir(dir);
	return 0;
}

static void search_clear(Search *s)
{
	closep(&s->dir_fd);
	buffer_clear(&s->files);
	table_clear(&s->wanted);
	pool_clear(&s->programs);
	pool_clear(&s->folders);
	pool_clear(&s->tried);
}

int find_files(void)
{
	CLEANUP(search_clear)
	Search s = { .dir_fd = found_open_folder(), .wanted = TABLE_OF(Wanted) };
	CLEANUP(buffer_clear) Buffer input = {};
	int r = s.dir_fd < 0 ? s.dir_fd : file_read_fd(STDIN_FILENO, &input);

	/* A path can lead to a server that does not answer. */
	alarm(FINDING_SECONDS);
	pool_init(&s.programs);
	pool_init(&s.folders);
	pool_init(&s.tried);

	r = r ?: read_files(&s, reader_of(input.data, input.size)) ?: read_folder(&s);
	if (r < 0)
		return log_error_errno(r, "Cannot look for the sampled files");

	search(&s);
	return 0;
}
