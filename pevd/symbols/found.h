/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "symbols/elffile.h"

/*
 * A frame that was sampled while no daemon ran has only its file's build ID, which is then that
 * object's name too. "pevd-keep --find" looks for such files, and leaves what it finds in a folder:
 * for each build ID a symbolic link, whose text is an identity, a space and a path.
 */

typedef struct Found {
	/* The build ID; or another, if the file is gone and its copy was kept under that. */
	char identity[BUILD_ID_SIZE];
	char path[PATH_MAX];
} Found;

static inline bool found_is_needed(const char *name, const char *identity)
{
	return name[0] && streq(name, identity);
}

int found_open_folder(void);
int found_write(int dir_fd, const char *build_id, const char *identity, const char *path);
int found_read(int dir_fd, const char *build_id, Found *out);

/* Like found_read(), but it opens the folder, and waits a little for a search that is under way. */
int found_look_up(const char *build_id, Found *out);
