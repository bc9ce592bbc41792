/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <libelf.h>

#include "base/macro.h"

/*
 * On arm64 neither a PLT nor the vDSO has a table. Most of their code leaves the return address in the
 * link register, which its instructions show.
 */

/* How far the stub at this offset has moved the stack pointer, or -1 if it is none. */
int arm64_stub_frame(const uint8_t *image, size_t size, uint64_t offset);

/* Whether an exported function lies here that uses no stack. The vDSO's addresses are its offsets. */
bool arm64_vdso_is_frameless(Elf *vdso, uint64_t offset);
