/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * Each fuzz-*.c is a target for libFuzzer, or else for replay.c. It runs in a folder that
 * tools/pevdev/fuzz.py has prepared, and touches nothing outside it.
 */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* These two are optional. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fuzz_fail(const char *file, int line, const char *condition);

/* Valid UTF-8 as libc judges it, with nothing that steers a terminal or reorders a line. */
void require_text(const char *text);
/* Likewise, but it may have newlines. */
void require_lines(const Buffer *text);
void require_same(const Buffer *a, const Buffer *b);

/* Not if the input is known to be good: a target that refuses everything finds nothing. */
bool may_refuse(void);

void put_file(const char *path, const void *data, size_t size);
