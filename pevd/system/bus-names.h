/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#define PEVD_BUS_NAME "org.pevd"
#define PEVD_BUS_PATH "/org/pevd"
#define PEVD_BUS_INTERFACE "org.pevd.Manager1"

/* For root alone, and with no bus in between. */
#define PEVD_PRIVATE_SOCKET PEVD_RUNTIME_DIR "/private"

/* The event, or the kind of answer, is known but cannot be had on this boot. */
#define PEVD_ERROR_UNAVAILABLE "org.pevd.Error.Unavailable"
#define PEVD_ERROR_NO_SUCH_EVENT "org.pevd.Error.NoSuchEvent"

/* In Unavailable while the kernel's frames cannot be named. */
#define PEVD_KERNEL_SYMBOLS "kernel_symbols"

/* What Profile and Top are about unless they are told. */
#define PEVD_DEFAULT_EVENT "cpu_clock"
/* The most rows that Top returns, which keeps a reply far below what the bus allows. */
#define PEVD_TOP_MAX_ROWS 10000

/* By which the recorder says that it has stored the finished boot. */
#define PEVD_RECORDER_INTERFACE "org.pevd.Recorder1"
/* Its first causes: the name, the unit or "", the sentence, the time, and the saving or -1. */
#define PEVD_CAUSES_TYPE "a(sssxx)"
