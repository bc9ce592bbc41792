/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/call-filter.h"

/*
 * Confine this process and its children as docs/security.md describes, if its unit asks for that by
 * setting PEVD_SANDBOX. systemd could do the same, but takes ten times as long over it.
 *
 * The variable lists the folders that stay writable, with colons between them. With "/" all do, and the
 * process gets no namespaces, so that it needs no capability to begin with.
 *
 * Call it before opening anything. After a failure, which it logs, the process must end.
 */
int sandbox_enter(SandboxRole role);
