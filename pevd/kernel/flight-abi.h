/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* What the patches' <linux/perf_flight.h> says, which also explains it. */

#include "kernel/abi.h"

#define FLIGHT_MAGIC UINT64_C(0x544847494c465650)
#define FLIGHT_VERSION 1
#define FLIGHT_MIN_SIZE (1U << 20)
#define FLIGHT_MAX_SIZE (256U << 20)
#define FLIGHT_SLOT 64
#define FLIGHT_MAX_RECORD 4096
#define FLIGHT_PRIME UINT64_C(0x61c8864680b583eb)

typedef enum FlightAreaId {
	FLIGHT_AREA_SYMBOLS,
	FLIGHT_AREA_BOOT,
	FLIGHT_AREA_PANIC,
	FLIGHT_AREA_MODULES,
	FLIGHT_AREA_STATE,
	FLIGHT_AREA_RARE,
	FLIGHT_AREA_TASK,
	FLIGHT_AREA_COUNTS,
	FLIGHT_AREA_PHASES,
	FLIGHT_AREA_WAKES,
	FLIGHT_AREA_CLOCK,
	FLIGHT_AREA_SAMPLES,
	N_FLIGHT_AREAS,
} FlightAreaId;

#define FLIGHT_FIRST_LANE_AREA FLIGHT_AREA_TASK

typedef struct FlightHeader {
	uint64_t magic;
	uint32_t version, check;
	uint64_t nonce, address;
	uint32_t size, n_lanes;
	struct {
		uint32_t offset, size;
	} areas[N_FLIGHT_AREAS];
} FlightHeader;

/* As for the kernel, a few flipped bits make it a damaged one. */
static inline bool flight_has_magic(const FlightHeader *header)
{
	return __builtin_popcountll(header->magic ^ FLIGHT_MAGIC) <= 8;
}

typedef enum FlightType {
	FLIGHT_SYMBOLS = 1,
	FLIGHT_KERNEL,
	FLIGHT_EVENT,
	FLIGHT_MESSAGE,
	FLIGHT_LOG,
	FLIGHT_MODULE,
	FLIGHT_STATE,
	FLIGHT_HIT,
	FLIGHT_TASK,
	FLIGHT_COUNTS,
	FLIGHT_WAKE,
	FLIGHT_SAMPLE,
	N_FLIGHT_TYPES,
} FlightType;

typedef struct FlightRecord {
	uint32_t check;
	uint16_t size;
	uint8_t type, detail;
	uint32_t cpu, lap;
	uint64_t time;
} FlightRecord;

#define FLIGHT_BUILD_ID_SIZE 20

typedef struct FlightKernel {
	uint64_t start, text, memory;
	uint32_t n_cpus;
	uint8_t build_id[FLIGHT_BUILD_ID_SIZE];
} FlightKernel;

typedef struct FlightText {
	uint64_t address, size, gone;
} FlightText;

typedef struct FlightModule {
	FlightText text, init;
	uint8_t build_id[FLIGHT_BUILD_ID_SIZE];
	uint32_t reserved;
	char name[64];
} FlightModule;

enum {
	FLIGHT_END_NONE,
	FLIGHT_END_PANIC,
	FLIGHT_END_SHUTDOWN,
};

typedef struct FlightState {
	uint8_t boot_id[16];
	uint32_t end, unread, cpus_missed, modules_missed;
} FlightState;

typedef struct FlightTask {
	uint32_t pid, tid;
	uint64_t cgroup;
	char comm[PMU_COMM_SIZE];
} FlightTask;

/* A FlightCount for each event follows. */
typedef struct FlightCounts {
	uint64_t boottime, realtime;
} FlightCounts;

typedef struct FlightCount {
	uint64_t value, lost;
} FlightCount;

typedef struct FlightWake {
	uint32_t tid, waker_tid;
	char comm[PMU_COMM_SIZE], waker_comm[PMU_COMM_SIZE];
} FlightWake;

#define FLIGHT_SAMPLE_USER 0x1
#define FLIGHT_SAMPLE_KTHREAD 0x2

/* The frames follow, then the paths of the cgroup and of the file. */
typedef struct FlightSample {
	FlightTask task;
	uint64_t weight, offset;
	uint8_t build_id[FLIGHT_BUILD_ID_SIZE];
	uint8_t build_id_size, flags, phase, n_frames;
} FlightSample;

typedef enum FlightFound {
	FLIGHT_FOUND_NOTHING,
	FLIGHT_FOUND_SHUTDOWN,
	FLIGHT_FOUND_KEPT,
	FLIGHT_FOUND_DROPPED,
	FLIGHT_FOUND_LOST,
} FlightFound;

typedef struct FlightStatus {
	uint64_t address, size;
	uint32_t found, unread;
} FlightStatus;

#define FLIGHT_IOC_STATUS _IOR('$', 0x45, FlightStatus)
#define FLIGHT_IOC_BOOT_ID _IOW('$', 0x46, uint8_t[16])
#define FLIGHT_IOC_DROP _IO('$', 0x47)
