/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <yajl_gen.h>

#include "base/buffer.h"
#include "record/input.h"
#include "record/layout.h"

/* A record as one JSON object: the stored form of version 1, and what pevctl prints. */

#define JSON_VERSION 1

/*
 * The text begins with `start`, which has been taken from the input. Only `parts` are kept and
 * checked. Returns 1 if those have something that the model has no place for.
 */
int boot_read_json(Boot *boot, BootParts parts, Reader start, Input *in, Why *why);

void boot_put_json(const Boot *boot, bool is_pretty, Buffer *out);

/* For other objects with some of a record's keys. Returns NULL, and fails `out`, for memory. */
yajl_gen json_writer_new(Buffer *out);
void json_write_text(yajl_gen writer, const char *text);
/* The keys of one part, and their values. */
void json_write_part(yajl_gen writer, const Boot *boot, BootPart part);
