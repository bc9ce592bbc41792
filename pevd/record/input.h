/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <zlib.h>

#include "record/why.h"

/* A record's file or pipe, read from its start to its end, and unpacked if it is gzip. */
typedef struct Input {
	gzFile file;
	int fd; /* the former owns it */
	size_t position;
} Input;

/* Takes the descriptor over, also when it fails. */
int input_open(Input *in, int fd, Why *why);
void input_close(Input *in);

/* Returns how many bytes there were, which is less than `size` only at the end. */
int input_read(Input *in, void *out, size_t size, Why *why);
/* Reads the rest, and so reaches gzip's checksum. */
int input_finish(Input *in, Why *why);
