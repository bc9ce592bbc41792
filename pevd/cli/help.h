/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "cli/commands.h"

/* With NULL, the overview. */
void help_print(const Command *c);

/* Appends "a, b or c" of items that end in NULL, and returns the buffer's text. */
const char *help_join(Buffer *out, const char *const *items, const char *conjunction);
