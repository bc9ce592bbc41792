// SPDX-License-Identifier: GPL-2.0
#include "harness.h"
#include "kernel/task-layout.h"

TEST(bpf_copies_no_stack_on_a_kernel_that_can_hang_on_it)
{
	static const struct {
		const char *release, *version;
		bool can_hang;
	} kernels[] = {
		{ "5.10.0-28-amd64", "#1 SMP Debian 5.10.209-2 (2024-01-31)", false },
		{ "5.15.0-105-generic", "#115-Ubuntu SMP Mon Apr 15 09:52:04 UTC 2024", false },
		{ "5.18.19", "#1 SMP PREEMPT_DYNAMIC", false },
		{ "5.19.0-46-generic", "#47-Ubuntu SMP PREEMPT_DYNAMIC", true },
		{ "6.0.7-301.fc37.x86_64", "#1 SMP PREEMPT_DYNAMIC", true },
		{ "6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", true },
		{ "6.1.0-11-arm64", "#1 SMP Debian 6.1.38-4 (2023-08-08)", true },
		{ "6.1.0-rpi1-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.21-1+rpt1 (2023-05-01)", true },
		{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)",
		  false },
		{ "6.1.0-12-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.52-1 (2023-09-07)", false },
		{ "6.1.0-28-rt-amd64", "#1 SMP PREEMPT_RT Debian 6.1.119-1 (2024-11-22)", false },
		{ "6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)",
		  false },
		{ "6.1.4", "#1 SMP", true },
		{ "6.1.39", "#1 SMP", false },
		{ "6.2.16-3-pve", "#1 SMP PREEMPT_DYNAMIC PVE 6.2.16-3 (2023-06-17T05:58Z)", true },
		{ "6.3.9-arch1-1", "#1 SMP PREEMPT_DYNAMIC", true },
		{ "6.4.0", "#1 SMP", false },
		{ "6.12.43+deb13-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.12.43-1", false },
		{ "6.19.1", "#1 SMP", false },
		{ "7.2.0", "#1 SMP", false },
	};

	for (size_t i = 0; i < ELEMENTSOF(kernels); i++)
		if (!!task_layout_refusal_of(kernels[i].release, kernels[i].version) !=
		    kernels[i].can_hang)
			fail_msg("%s", kernels[i].release);
}
