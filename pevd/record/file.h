/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "record/record.h"

/* Boots in files, of either form. Those without a `why` log why they fail, naming the file. */

#define RECORD_SUFFIX ".tar"
#define JSON_RECORD_SUFFIX ".json.gz"

/*
 * The boot may have more than `parts`: JSON always gives its owners, and a pipe all that it has.
 * Returns 1 if it is JSON with keys that the model has no place for.
 */
int boot_load(const char *path, BootParts parts, Boot **out, Why *why);
int boot_read(const char *path, BootParts parts, Boot **out);
/* These evaluate to `error`. The second is for one of many: it warns that the file is skipped. */
int boot_log_unreadable(const char *path, int error, const Why *why);
int boot_log_skipped(const char *path, int error, const Why *why);

/* Reads those of `parts` that the boot lacks. */
int boot_need(Boot *boot, BootParts parts);
/* Frees all but `parts`, if they can be read again. */
void boot_forget(Boot *boot, BootParts parts);

/* The packed parts of a tar file, from where the descriptor stands. It is taken over. */
int record_read_fd(int fd, Record *out, Why *why);

/* Packs `parts` into the record, beside those that it has, and appends its file to `out`. */
int boot_put_file(const Boot *boot, BootParts parts, Record *record, Buffer *out);

/*
 * `format` is "tar", "json" or "json.gz". The parts that the boot lacks come from `record`.
 * A regular file is replaced atomically and durably, with mode 0600.
 * "-" is stdout; that, a device and a pipe are written in place.
 */
int boot_write_as(Boot *boot, Record *record, const char *path, const char *format);
/* As a tar file if the name ends in RECORD_SUFFIX, and otherwise as JSON in gzip. */
int boot_write(Boot *boot, Record *record, const char *path);
