/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/stat.h>

#include "base/buffer.h"

/* Append all that is left of the file to `out`. A NUL follows it, outside `size`. */
int file_read_fd(int fd, Buffer *out);
int file_read(int dir_fd, const char *path, Buffer *out);
/* For a file that may be damaged: -EFBIG past the limit, and no waiting if it is a pipe. */
int file_read_at_most(int dir_fd, const char *path, size_t limit, Buffer *out);

int file_write_fd(int fd, const void *data, size_t size);
/* For sysfs and /run: no atomic replacement, and no sync. `flags` add to O_WRONLY. */
int file_write(int dir_fd, const char *path, int flags, const char *text);

/* Begins the name of a file that is not yet complete. The final name follows, then a dot. */
#define FILE_TEMPORARY_PREFIX ".#"

/*
 * Put a file of mode 0600 in place of any called `name`. After a failure or a power cut there is
 * the old one or the new one, whole; the cut may also leave a temporary file.
 */
int file_replace_at(int dir_fd, const char *name, const void *data, size_t size);
/*
 * Likewise for the file that `path` leads to. A device or a pipe is written in place, and so is an
 * open file that is named by its descriptor, as in /dev/stdout.
 */
int file_replace(const char *path, const void *data, size_t size);
/* Likewise, but "-" is stdout, whose reader may stop early. It logs why it fails. */
int file_write_output(const char *path, const Buffer *content);
/* Likewise, for what is too large to hold. `make` appends it to a buffer that has a sink. */
typedef int (*FileMaker)(Buffer *out, void *userdata);
int file_stream_output(const char *path, FileMaker make, void *userdata);
/*
 * Likewise, but a file that is there must be writable, and keeps its mode and owner. One that cannot
 * be replaced, as in a folder that is closed to us, is written in place once there is room for it.
 */
int file_overwrite(const char *path, const void *data, size_t size);
/* Likewise for what is too large to hold, so no room is reserved. It logs why it fails. */
int file_stream_over(const char *path, FileMaker make, void *userdata);
/* Returns a descriptor of the folder. What is missing is made durably, and the last with `mode`. */
int file_make_folder(const char *path, mode_t mode);

/* Returns a descriptor of a new file in memory that can be sealed. */
int memfd_new(const char *name);
/* Make it read-only for good, and rewind it. */
int memfd_seal(int fd);

/* By its ctime, against a time of CLOCK_BOOTTIME. A step of the wall clock since then shifts it. */
bool file_changed_since(const struct stat *st, uint64_t boottime);
