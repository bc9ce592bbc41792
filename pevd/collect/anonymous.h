/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/state.h"
#include "model/jit.h"

/* Gives the anonymous code of each process an object of its own; see model/jit.h. */

bool anonymous_is_name(const char *name);
/* The one that the process's other anonymous code has, or else a new one. */
void anonymous_identify(const State *state, JitProcess process, char out[JIT_IDENTITY_SIZE]);
/* After a fork. The child may go on to compile other code than its parent at the same addresses. */
int anonymous_adopt(State *state, JitProcess child);
