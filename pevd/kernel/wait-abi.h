/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * The log of the boot's waits, as the patches' <linux/perf_persistent.h> describes it. waits.bpf.c
 * writes the same records on a stock kernel. A pevd takes over the programs of the one before it, so a
 * change here needs a new name for the folder of pins.
 */

#include <linux/types.h>

#define WAIT_BLOCK_SIZE 4096
#define WAIT_MAX_FRAMES 32
#define WAIT_MAX_PATH 256

typedef enum WaitType {
	WAIT_LOST = 1,
	WAIT_SWITCH,
	WAIT_STACK,
	WAIT_TASK,
	WAIT_FORK,
	WAIT_EXEC,
	WAIT_SIGNAL,
	WAIT_WAKE,
	WAIT_POST,
	WAIT_QUEUE,
	WAIT_TAKE,
	WAIT_ENTER,
	WAIT_LEAVE,
} WaitType;

typedef enum WaitState {
	WAIT_STATE_RUNNABLE,
	WAIT_STATE_INTERRUPTIBLE,
	WAIT_STATE_BLOCKED,
	WAIT_STATE_DEAD,
} WaitState;

typedef enum WaitOrigin {
	WAIT_ORIGIN_TASK,
	WAIT_ORIGIN_TIMER,
	WAIT_ORIGIN_DISK,
	WAIT_ORIGIN_IRQ,
	WAIT_ORIGIN_SOFTIRQ,
	WAIT_ORIGIN_OTHER,
} WaitOrigin;

typedef enum WaitCall {
	WAIT_CALL_INITCALL,
	WAIT_CALL_WORK,
	WAIT_CALL_ASYNC,
	WAIT_CALL_PROBE,
} WaitCall;

typedef struct WaitRecord {
	__u8 type, detail;
	__u16 size;
	__u32 cpu;
	__u64 time, subject, value;
} WaitRecord;

typedef struct WaitTask {
	__u32 pid, tid;
	char comm[16];
} WaitTask;

typedef struct WaitStatus {
	__u64 start, time;
	__s64 offset; /* the log's clock less CLOCK_MONOTONIC */
	__u64 lost, losing_since;
	__u64 size, limit, stopped;
} WaitStatus;

#define WAIT_IOC_STATUS _IOR('$', 0x41, WaitStatus)
#define WAIT_IOC_STOP _IO('$', 0x42)
#define WAIT_IOC_EXPIRE _IOW('$', 0x43, __u32)

/* What the BPF programs share with the daemon. Times are CLOCK_MONOTONIC. */
typedef struct WaitTotals {
	__u64 lost, losing_since;
} WaitTotals;

typedef struct WaitControl {
	__u64 start;
	__u64 end; /* from then on the programs are silent, in case no daemon detaches them */
	__u32 path_field, device_field; /* offsets in the records of two tracepoints */
} WaitControl;
