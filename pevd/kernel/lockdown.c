/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/lockdown.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/macro.h"

/* securityfs, which would tell, need not be there. But that level forbids sampling the registers. */
int lockdown_check(void)
{
	static bool locked_down; /* it is never lifted, and the kernel logs each refusal */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_type = PERF_SAMPLE_REGS_INTR,
		.sample_regs_intr = 1,
		.disabled = true,
	};
	CLEANUP(closep) int fd = -1;

	if (locked_down)
		return -EPERM;

	fd = (int)syscall(SYS_perf_event_open, &attr, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
	if (fd >= 0)
		return 0;

	locked_down = errno == EPERM;
	return negative_errno();
}
