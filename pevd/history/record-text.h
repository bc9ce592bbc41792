/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"
#include "history/why.h"

/* A record as text: one line for each of its parts. */

#define RECORD_MAX_SIZE (64 << 20)

/*
 * Parse and check a record's text, up to `part`. Only if it `is_whole`, as a checksum shows, may
 * the later lines go unparsed.
 */
int record_text_parse(Buffer *text, bool is_whole, BootRecordPart part, json_object **out,
		      Why *why);
/* Append the content of a record's file to `out`. It logs why it fails. */
int record_text_pack(json_object *json, Buffer *out);
/* Remove the keys of the parts after this one. */
void record_text_trim(json_object *json, BootRecordPart part);
