/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "unwind/go-table.h"

/* A mapped file, opened for its unwind table. */
typedef struct CodeFile {
	Elf *elf; /* NULL if it has no table that this machine could use */
	FrameTable table;
	GoTable go;
	bool has_sought_go;
	void *vdso; /* a copy of its image, if it is that */
	size_t vdso_size;
	bool is_systems; /* it is on the file system that pevd itself runs from */
} CodeFile;

/* `key` is as model/unwinding.h has a file. After an error it may be there at a later time. */
int code_file_open(CodeFile *f, const char *key, uint32_t pid);
/* Takes the handle over, which may be NULL. */
void code_file_adopt(CodeFile *f, Elf *elf);
void code_file_close(CodeFile *f);

void code_file_find_rule(CodeFile *f, uint64_t offset, Rule *out);
