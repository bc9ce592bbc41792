/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/abi.h"

/*
 * Append to a batch the records that told of the BPF programs that are loaded now. Each has the time
 * of its loading: another program may have had its place until then. What cannot be read is left out.
 */
void bpf_scan_all(Buffer *batch, const PmuStatus *status);
