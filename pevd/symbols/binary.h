/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"
#include "symbols/perf-map.h"
#include "symbols/symtab.h"

/* The functions of a program or a library. One that cannot be found has none. */
typedef struct Binary {
	Buffer segments;
	Symtab symbols;
	PerfMap listed; /* for anonymous code */
	Buffer addresses, ranges; /* that have no symbol, and the CodeRange of each */
	uint32_t abi; /* its machine and word size, or 0 */
	char build_id[BUILD_ID_SIZE]; /* empty if it has none */
} Binary;

/*
 * These fill a zeroed Binary, and fail only for want of memory. They take only the functions at
 * `offsets`, an array of uint64_t, which they use up.
 */
int binary_load(Binary *b, const char *name, const char *identity, Buffer *offsets);
int binary_load_own_vdso(Binary *b, Buffer *offsets);
void binary_clear(Binary *b);

/* As the file spells it, or NULL. */
const char *binary_name(const Binary *b, uint64_t file_offset);
/* For a place that has no name: the offset at which its function begins, if the file tells. */
bool binary_function_start(const Binary *b, uint64_t file_offset, uint64_t *out);
