/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "fuzz.h"

/*
 * Changes one value of a JSON text, since most changes to its bytes get no further than the parser.
 * Returns the new size, or 0 if the text is no JSON or the result would not fit.
 */
size_t json_mutate(uint8_t *data, size_t size, size_t max_size, unsigned int seed);
