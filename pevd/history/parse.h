/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "history/why.h"

/*
 * Parse a JSON object that anyone may have written, within bounds on its depth and its memory.
 * In the result every string and key is text, and a whole number is an integer however it was spelt.
 */
int parse_untrusted(const char *text, size_t size, json_object **out, Why *why);

/* Whether the text is within those bounds on memory. It allocates nothing. */
int parse_check_limits(const char *text, size_t size, Why *why);
