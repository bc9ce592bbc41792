// SPDX-License-Identifier: GPL-2.0
/* The least that counting a tracepoint can cost: one per-CPU increment for each sys_enter. */
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/tracepoint.h>

static DEFINE_PER_CPU(u64, hits);
static struct tracepoint *sys_enter;

static notrace void count(void *data, struct pt_regs *regs, long id)
{
	this_cpu_inc(hits);
}

static void find(struct tracepoint *tp, void *unused)
{
	if (!strcmp(tp->name, "sys_enter"))
		sys_enter = tp;
}

static int __init bare_increment_init(void)
{
	for_each_kernel_tracepoint(find, NULL);

	return sys_enter ? tracepoint_probe_register(sys_enter, count, NULL) : -ENOENT;
}
module_init(bare_increment_init);

static void __exit bare_increment_exit(void)
{
	tracepoint_probe_unregister(sys_enter, count, NULL);
	tracepoint_synchronize_unregister();
}
module_exit(bare_increment_exit);

MODULE_DESCRIPTION("Counts sys_enter with a bare per-CPU increment");
MODULE_LICENSE("GPL");
