/* SPDX-License-Identifier: GPL-2.0 */
#include "path/sleeps.h"

/* A function counts if it begins so, which covers the copies that a compiler makes. */
static const struct {
	const char *words, *functions[12];
} kinds[] = {
	[SLEEP_POLL] = { "in poll",
			 { "ep_poll", "do_epoll_", "do_poll", "do_sys_poll", "do_select",
			   "core_sys_select", "io_cqring_wait" } },
	[SLEEP_TIMER] = { "on a timer",
			  { "do_nanosleep", "hrtimer_nanosleep", "msleep", "usleep_range",
			    "timerfd_read", "alarm_timer_nsleep" } },
	[SLEEP_DISK] = { "on I/O",
			 { "io_schedule", "submit_bio_wait", "blk_execute_rq", "bio_await" } },
	[SLEEP_RCU] = { "for an RCU grace period",
			{ "synchronize_rcu", "__wait_rcu_gp", "synchronize_srcu",
			  "__synchronize_srcu", "rcu_barrier", "rcu_sync_enter" } },
	[SLEEP_KERNEL_LOCK] = { "on a kernel lock",
				{ "__mutex_lock", "rwsem_down_", "percpu_rwsem_wait",
				  "percpu_down_write", "rt_mutex_", "__rt_mutex_", "__down",
				  "d_alloc_parallel", "rwbase_" } },
	[SLEEP_FILE_LOCK] = { "on a file's lock",
			      { "locks_lock_inode_wait", "flock_lock_inode_wait", "__do_sys_flock",
				"fcntl_setlk", "do_lock_file_wait" } },
	[SLEEP_CHILD] = { "for a child", { "do_wait", "kernel_wait", "kernel_clone" } },
	[SLEEP_SOCKET] = { "on a socket",
			   { "unix_", "sk_wait_data", "__skb_wait_for_more", "inet_", "__inet_",
			     "sock_", "tcp_", "netlink_attachskb" } },
	[SLEEP_PIPE] = { "on a pipe", { "pipe_", "anon_pipe_", "wait_for_partner", "fifo_open" } },
	[SLEEP_FUTEX] = { "on a futex", { "futex_", "__futex_" } },
	[SLEEP_SIGNAL] = { "for a signal",
			   { "do_sigtimedwait", "sigsuspend", "__do_sys_pause", "__x64_sys_pause",
			     "__arm64_sys_pause", "do_signal_stop", "signalfd_read" } },
	[SLEEP_TERMINAL] = { "on a terminal",
			     { "n_tty_", "tty_wait_until_sent", "uart_wait_until_sent" } },
	[SLEEP_RANDOM] = { "for random numbers", { "wait_for_random_bytes" } },
	[SLEEP_LEASE] = { "on a file whose lease another process holds", { "__break_lease" } },
	[SLEEP_THROTTLE] = { "for being over MemoryHigh=",
			     { "mem_cgroup_handle_over_high", "__mem_cgroup_handle_over_high" } },
	[SLEEP_AUTOMOUNT] = { "for an automount", { "autofs_wait" } },
};

/* These only put the task to sleep. */
static const char *const plumbing[] = { "__schedule",
					"schedule",
					"wait_for_completion",
					"__wait_for_common",
					"wait_woken",
					"poll_schedule_timeout",
					NULL };

/* Like the locks above, these wait for whatever their caller wants. */
static const char *const primitives[] = { "preempt_schedule",
					  "__cond_resched",
					  "wait_for_common",
					  "do_wait_for_common",
					  "do_wait_intr",
					  "io_schedule",
					  "bit_wait",
					  "__wait_on_bit",
					  "out_of_line_wait_on_bit",
					  "folio_wait_bit",
					  "__folio_lock",
					  "wait_on_page_bit",
					  "__lock_page",
					  "mutex_lock",
					  "down_",
					  "__percpu_down_read",
					  "rt_spin_lock",
					  "rtlock_",
					  NULL };

static bool is_one_of(const char *frame, const char *const *functions)
{
	for (; *functions; functions++)
		if (frame[0] == (*functions)[0] && startswith(frame, *functions))
			return true;

	return false;
}

static const char *next_frame(const char *frame)
{
	frame = strchr(frame, ';');
	return frame ? frame + 1 : NULL;
}

static const char *first_telling_frame(const char *stack)
{
	while (stack && is_one_of(stack, plumbing))
		stack = next_frame(stack);

	return stack;
}

/* Further out, a frame says what the task was doing, and no longer what it slept on. */
#define MAX_DEPTH 4

SleepKind sleep_kind_of(const char *stack)
{
	const char *frame = first_telling_frame(stack);

	for (int depth = 0; frame && depth < MAX_DEPTH; frame = next_frame(frame), depth++)
		for (SleepKind kind = SLEEP_OTHER + 1; kind < ELEMENTSOF(kinds); kind++)
			if (is_one_of(frame, kinds[kind].functions))
				return kind;

	return SLEEP_OTHER;
}

const char *sleep_words(Arena *arena, const char *stack)
{
	const char *frame = first_telling_frame(stack);

	if (!frame)
		return "";

	return kinds[sleep_kind_of(stack)].words ?:
		       arena_printf(arena, "in %.*s", (int)strcspn(frame, ";"), frame);
}

bool sleep_frame_is_generic(const char *frame, const char **words)
{
	SleepKind kind = sleep_kind_of(frame);

	if (kind != SLEEP_KERNEL_LOCK && !is_one_of(frame, plumbing) &&
	    !is_one_of(frame, primitives) && !streq(frame, "down"))
		return false;

	if (kind != SLEEP_OTHER)
		*words = kinds[kind].words;
	return true;
}
