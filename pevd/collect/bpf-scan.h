/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * Append to a batch the records that told of the BPF programs that are loaded now. What cannot be
 * read is left out, and so is what was loaded after `before`, by CLOCK_BOOTTIME: another program may
 * have had its place until then.
 */
void bpf_scan_all(Buffer *batch, uint64_t before, uint64_t time);
