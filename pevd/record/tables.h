/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "record/layout.h"
#include "record/why.h"

/* A part of a record as text: tables with tabs between their cells. docs/record-format.md has the form. */

#define TABLES_VERSION 2

/* tables-read.c looks at a word at a time, so this many NULs must follow the text. */
#define TABLES_PADDING 8

extern const char *const part_names[N_PARTS];

/* Appends nothing if the part is empty. */
void tables_write(const Boot *boot, BootPart part, Buffer *out);
/* The text is changed, and the boot's strings then point into it. */
int tables_read(Boot *boot, BootPart part, char *text, size_t size, Why *why);

/* A column that has a cell or a table of its own. A member of an object is called "object.key". */
typedef struct Leaf {
	const char *object; /* or NULL */
	const Column *column;
	size_t offset;
} Leaf;

#define MAX_LEAVES 64

/* Returns how many the layout has in this part. A table's columns are all in the first part. */
size_t layout_leaves(const Layout *layout, BootPart part, Leaf out[MAX_LEAVES]);
