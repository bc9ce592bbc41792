/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* News of the execs that execs.bpf.c picks out. Nothing is pinned, so it ends with the process. */
typedef struct Execs Execs;
typedef void ExecHandler(uint32_t pid, void *userdata);

int execs_new(ExecHandler *handler, void *userdata, Execs **out);
Execs *execs_free(Execs *e);
DEFINE_CLEANUP(Execs *, execs_free)

/* It is readable when execs_read() would call the handler. */
int execs_fd(const Execs *e);
void execs_read(Execs *e);
