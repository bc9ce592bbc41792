/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/copies-abi.h"

/* Why BPF programs cannot copy user stacks on this kernel, or NULL. */
const char *task_layout_refusal(void);
/* The same, by what uname() says. */
const char *task_layout_refusal_of(const char *release, const char *version);

/*
 * Finds it by looking for values that are known in the calling task, which must be the main thread.
 * That takes no BTF, which small kernels lack and which is slow to parse.
 */
TaskLayout task_layout_find(void);
