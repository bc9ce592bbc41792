/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "model/boot.h"

/* From a request to the worker, as boot-request.h has them. Their names and texts stay in it. */
void hit_read_fields(Reader *in, Arena *arena, BootHit *hit);
