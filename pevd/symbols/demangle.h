/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * Write a C++ or Rust name as its source spells it, without parameters or hash. Any other name
 * stays as it is. A result that does not fit is cut short. Returns `out`.
 */
char *demangle(char *out, size_t size, const char *name);
