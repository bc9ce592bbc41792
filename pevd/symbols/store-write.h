/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/store.h"

/* The steps of adding to the folder. A file has no name until it is whole, so a kill leaves nothing. */

/* These two return the descriptor of a file without a name. The second has made room for it. */
int store_new_file(const Store *s);
int store_write_copy(Store *s, const ElfFile *f, uint32_t owner, bool with_unwind_tables);

/* Ends a file that store_new_file() has begun: marks it as the newest and its owner's, and makes room. */
int store_finish_file(Store *s, int fd, uint32_t owner);
/* Gives the file this name, which another may have had. */
int store_link(Store *s, int fd, const char *name);
/* For a copy that has proved to be of root's file as well. */
int store_give_to_root(Store *s, int fd);

/* Returns -ENODATA if the file ends before them. */
int store_copy_bytes(int to, uint64_t to_offset, int from, uint64_t offset, uint64_t size);
/* Makes an empty file a sparse copy. Returns -ESTALE if the original was written to meanwhile. */
int store_write_ranges(int to, int from, const Buffer *ranges);
