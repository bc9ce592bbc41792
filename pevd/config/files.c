/* SPDX-License-Identifier: GPL-2.0 */
/* Which files hold settings, and in what order. The rules are systemd's. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/text.h"
#include "config/loader.h"

#define MAX_FILE_SIZE (1 << 20)
#define MAX_DROP_INS 1000

/* Of two files of one name, that in the earlier folder hides the other. */
static const char *const folders[] = {
	"/etc/pevd",
	PEVD_RUNTIME_DIR,
	"/usr/local/lib/pevd",
	"/usr/lib/pevd",
};

typedef struct DropIn {
	char *path;
	size_t rank; /* of its folder */
} DropIn;

typedef struct Search {
	char main[PATH_MAX];
	DropIn *drop_ins;
	size_t n_drop_ins;
} Search;

static int read_text(const char *path, Buffer *out)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	char chunk[4096];
	size_t n;

	if (!file)
		return negative_errno();

	while (out->size <= MAX_FILE_SIZE && !out->error &&
	       (n = fread(chunk, 1, sizeof(chunk), file)) > 0)
		buffer_put(out, chunk, n);
	if (ferror(file))
		return negative_errno();

	buffer_printf(out, "%s", "");
	return out->size > MAX_FILE_SIZE ? -EFBIG : out->error;
}

void loader_read_file(Loader *l, const char *path)
{
	char **name = LOADER_APPEND(l, l->settings->files, l->settings->n_files);
	CLEANUP(buffer_clear) Buffer text = {};
	int r = read_text(path, &text);

	if (name)
		*name = text_escape(path);
	if (!name || !*name || r == -ENOMEM) {
		l->error = -ENOMEM;
		return;
	}

	l->file = *name;
	l->line = 0;
	if (r == -EFBIG)
		(void)loader_problem(l, "It is larger than %d MiB.", MAX_FILE_SIZE >> 20);
	else if (r < 0)
		(void)loader_problem(l, "Cannot read it: %s.", strerror(-r));
	else
		loader_parse(l, (const char *)text.data, text.size);
}

/* The user may name a pipe, but one that lies in a folder must not hang the daemon. */
static void read_found_file(Loader *l, const char *path)
{
	struct stat st, null;

	if (stat(path, &st) < 0 || S_ISREG(st.st_mode))
		loader_read_file(l, path);
	else if (!S_ISCHR(st.st_mode) || stat("/dev/null", &null) < 0 || st.st_rdev != null.st_rdev)
		loader_problem_at(l, path, 0, "It is neither a file nor a link to /dev/null.");
}

static void find_drop_ins(Loader *l, Search *search, const char *folder, size_t rank)
{
	size_t first = search->n_drop_ins;
	DIR *dir = opendir(folder);
	const struct dirent *entry;

	if (!dir) {
		if (errno != ENOENT)
			loader_problem_at(l, folder, 0, "Cannot list it: %s.", strerror(errno));
		return;
	}

	while (search->n_drop_ins - first <= MAX_DROP_INS && (entry = readdir(dir))) {
		const char *suffix = strrchr(entry->d_name, '.');
		DropIn *drop_in;
		char *path;

		if (entry->d_name[0] == '.' || !suffix || strcasecmp(suffix, ".conf") != 0)
			continue;

		if (asprintf(&path, "%s/%s", folder, entry->d_name) < 0) {
			l->error = -ENOMEM;
			break;
		}

		drop_in = LOADER_APPEND(l, search->drop_ins, search->n_drop_ins);
		if (drop_in)
			*drop_in = (DropIn){ path, rank };
		else
			free(path);
	}

	closedir(dir);

	/* None of them, for which ones were found first is chance. */
	if (search->n_drop_ins - first > MAX_DROP_INS) {
		loader_problem_at(l, folder, 0, "It has more than %d files, and none is read.",
				  MAX_DROP_INS);
		while (search->n_drop_ins > first)
			free(search->drop_ins[--search->n_drop_ins].path);
	}
}

static void search_folder(Loader *l, Search *search, const char *root, size_t rank)
{
	char path[PATH_MAX];
	struct stat st;

	snprintf(path, sizeof(path), "%s%s/pevd.conf", root, folders[rank]);
	if (lstat(path, &st) == 0) {
		if (!search->main[0])
			memcpy(search->main, path, sizeof(path));
	} else if (errno == EACCES && streq(folders[rank], PEVD_RUNTIME_DIR)) {
		/* It holds the daemon's state too, so this is how every user but root finds it. */
		l->settings->runtime_dir_hidden = true;
		return;
	} else if (errno != ENOENT) {
		loader_problem_at(l, path, 0, "Cannot look for it: %s.", strerror(errno));
		return;
	}

	snprintf(path, sizeof(path), "%s%s/pevd.conf.d", root, folders[rank]);
	find_drop_ins(l, search, path, rank);
}

static int compare_names(const DropIn *a, const DropIn *b)
{
	return strcmp(basename(a->path), basename(b->path));
}

static int compare_drop_ins(const void *left, const void *right)
{
	const DropIn *a = left, *b = right;

	return compare_names(a, b) ?: COMPARE(a->rank, b->rank);
}

void loader_read_usual_places(Loader *l)
{
	const char *root = secure_getenv("PEVD_SETTINGS_ROOT") ?: "";
	Search search = {};

	for (size_t rank = 0; rank < ELEMENTSOF(folders); rank++)
		search_folder(l, &search, root, rank);

	if (search.main[0])
		read_found_file(l, search.main);

	if (search.n_drop_ins > 0)
		qsort(search.drop_ins, search.n_drop_ins, sizeof(DropIn), compare_drop_ins);
	for (size_t i = 0; i < search.n_drop_ins; i++)
		if (i == 0 || compare_names(&search.drop_ins[i - 1], &search.drop_ins[i]) != 0)
			read_found_file(l, search.drop_ins[i].path);

	for (size_t i = 0; i < search.n_drop_ins; i++)
		free(search.drop_ins[i].path);
	free(search.drop_ins);
}
