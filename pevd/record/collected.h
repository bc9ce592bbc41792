/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "model/boot.h"
#include "model/selection.h"

/* The parts of a boot that need symbols, as pevd-worker makes them of what the daemon has collected. */

/*
 * `request` is what model/boot-request.h says, and must outlast the boot. Frames are added to the
 * profile, which must be the namer's. `waits_view` is as record/waits.h has it.
 *
 * The boot is a draft for the recorder. Its units have only their tasks' times. It has all three
 * phases, each of which has no length and begins at perf init, and is counted until its end if it has
 * had one.
 */
int boot_collect(Profile *p, Reader *request, const FrameNamer *namer, int waits_view, Boot **out);

/* What the daemon's method Boot answers with, in its two formats. These log why they fail. */
int collected_put_tar(const Boot *boot, Buffer *out);
int collected_put_json(const Boot *boot, Buffer *out);
