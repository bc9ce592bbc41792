/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

typedef enum SandboxRole {
	SANDBOX_DAEMON, /* keeps its unit's capabilities, perf events and netlink */
	SANDBOX_CLIENT, /* keeps none of those */
} SandboxRole;

/* The sandbox's seccomp filter. It needs PR_SET_NO_NEW_PRIVS. */
int call_filter_install(SandboxRole role);
