/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/spool.h"

#include <glob.h>

#include "base/file.h"
#include "model/history-files.h"

#define MAX_BYTES (8 << 20)

/* In order. Without any, or without memory, it is empty. */
static void list(glob_t *out)
{
	if (glob(HISTORY_SPOOL "/*" HISTORY_SUFFIX, 0, NULL, out) != 0)
		out->gl_pathc = 0;
}

static size_t size_of(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 ? st.st_size : 0;
}

SpoolSize spool_size(void)
{
	CLEANUP(globfree) glob_t files = {};
	SpoolSize size = {};

	list(&files);
	for (; size.n < files.gl_pathc; size.n++)
		size.bytes += size_of(files.gl_pathv[size.n]);
	if (size.n > 0)
		size.oldest = strtoull(basename(files.gl_pathv[0]), NULL, 10) * NSEC_PER_SEC;
	return size;
}

static void shrink(size_t bytes)
{
	CLEANUP(globfree) glob_t files = {};
	size_t kept = 0;

	list(&files);
	for (size_t i = files.gl_pathc; i-- > 0;) {
		kept += size_of(files.gl_pathv[i]);
		if (kept > bytes)
			(void)unlink(files.gl_pathv[i]);
	}
}

int spool_add(const Core *core, uint64_t end, int fd)
{
	CLEANUP(closep) int dir_fd = file_make_folder(HISTORY_SPOOL, 0700);
	CLEANUP(buffer_clear) Buffer bytes = {};
	char name[HISTORY_NAME_SIZE];
	int r = dir_fd < 0 ? dir_fd : file_read_fd(fd, &bytes);

	if (r < 0 || bytes.size == 0)
		return r;

	shrink(MAX_BYTES - MIN(bytes.size, MAX_BYTES));
	snprintf(name, sizeof(name), HISTORY_NAME_FORMAT,
		 MIN(end / NSEC_PER_SEC, HISTORY_MAX_FILE_NUMBER),
		 SD_ID128_TO_STRING(core->boot_id));
	return file_replace_at(dir_fd, name, bytes.data, bytes.size);
}

void spool_remove(void)
{
	shrink(0);
	(void)unlink(HISTORY_ERROR_FILE);
}
