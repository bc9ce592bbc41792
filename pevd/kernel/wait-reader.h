/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/wait-abi.h"

/* Hands out the records of the log of waits in the order of their times, in little memory. */

/* `data` is what follows the record. Anything but 0 ends the reading, and is returned. */
typedef int WaitHandler(const WaitRecord *record, Reader data, void *userdata);

/* From the patched kernel's view, whose blocks are each of one CPU. */
int wait_read_blocks(int fd, WaitHandler *handler, void *userdata);
/* From a copy of the BPF ring. A record that is cut short ends it. */
int wait_read_ring(FILE *file, WaitHandler *handler, void *userdata);
