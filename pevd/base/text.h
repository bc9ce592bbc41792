/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * Names from the system are arbitrary bytes. These functions make text of them: printable UTF-8
 * stays, and every other byte becomes \xNN. The result is safe for D-Bus, JSON and a terminal,
 * and escaping it again changes nothing.
 */

/* The room that the text of `length` bytes may need. */
#define TEXT_SIZE(length) (4 * (length) + 1)

/* Returns `out`. */
char *text_escape_into(char *out, const char *bytes);
/* Returns NULL if out of memory. */
char *text_escape(const char *bytes);
/* Whether escaping would change nothing. */
bool text_is_escaped(const char *bytes);

/* Two digits a byte, and a NUL. Returns `out`. */
char *text_hex(char *out, const uint8_t *bytes, size_t n);
