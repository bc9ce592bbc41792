/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "record/input.h"
#include "record/layout.h"

/*
 * A record as it is stored: a tar file, with each part of the boot packed by zstd as a member of its
 * own. So a part is written once, and is read only by whoever needs it.
 */
typedef struct Record {
	Buffer parts[N_PARTS]; /* empty if the record has none, or if it was not read */
	unsigned int missing; /* a bit for each part that was asked for, and that its file lacks */
	Buffer original; /* the JSON that it was made from, if that had keys that are unknown */
	int64_t time; /* of its members, in seconds since 1970 */
	bool is_tight; /* all parts are packed for their size, and none for the speed of reading */
} Record;

void record_clear(Record *record);

/* record.c: each replaces the parts that are named. What would not read back is refused. */
int record_pack(Record *record, const Boot *boot, BootParts parts, Why *why);
int record_unpack(const Record *record, Boot *boot, BootParts parts, Why *why);

/* record-tar.c */

#define TAR_BLOCK 512

/* Whether the first bytes of a file, up to a block, are a tar file's. */
bool record_is_tar(Reader start);
/* `start` has been taken from the input. */
int record_read_tar(Record *record, BootParts parts, Reader start, Input *in, Why *why);
void record_put_tar(const Record *record, Buffer *out);
