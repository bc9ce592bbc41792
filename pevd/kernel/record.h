/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/abi.h"

/*
 * The records in the rings. A parser takes what follows a record's header, and returns -EBADMSG if
 * that is too short. Results point into the record, which must be aligned to 8 bytes.
 */

/* Every record but a sample ends in this. */
typedef struct RecordId {
	uint32_t pid, tid;
	uint64_t time, event;
} RecordId;

/*
 * CLOCK_BOOTTIME for a record's time, given one moment by both clocks. The records' clock begins
 * a little earlier; what lies before the other's start becomes 0.
 */
static inline uint64_t clock_convert(uint64_t time, uint64_t now, uint64_t now_boottime)
{
	return time + now_boottime > now ? time + now_boottime - now : 0;
}

/* After the header, the identifier, the IP and the task's two IDs. */
#define SAMPLE_TIME_OFFSET 32

/* Where the time stamp is in a record, or 0 if the record is too short to have one. */
static inline size_t record_time_offset(const struct perf_event_header *header)
{
	if (header->size < sizeof(*header) + sizeof(RecordId))
		return 0;
	if (header->type != PERF_RECORD_SAMPLE)
		return header->size - sizeof(RecordId) + offsetof(RecordId, time);

	return header->size >= SAMPLE_TIME_OFFSET + sizeof(uint64_t) ? SAMPLE_TIME_OFFSET : 0;
}

/* Of a record that is whole in memory, and has one. */
static inline uint64_t record_time(const struct perf_event_header *header)
{
	return *(const uint64_t *)((const uint8_t *)header + record_time_offset(header));
}

static inline bool record_is_of_kernel(const struct perf_event_header *header)
{
	return (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
}

/* The ID of the root of the default hierarchy. */
#define ROOT_CGROUP 1
/* No cgroup has this ID, so the unit is unknown. */
#define NO_CGROUP UINT64_MAX

typedef struct Sample {
	uint32_t pid, tid;
	uint64_t ip, time, address, weight, cgroup;
	const uint64_t *chain; /* innermost first, with PERF_CONTEXT_* between the frames */
	size_t n_chain;
	const void *raw;
	uint32_t raw_size;
	char comm[PMU_COMM_SIZE + 1];
} Sample;

/* The ID of the event that a sample belongs to, or 0. */
static inline uint64_t record_sample_event(Reader body)
{
	return reader_u64(&body);
}

int record_parse_sample(Reader body, uint64_t sample_type, Sample *out);

#define BUILD_ID_MAX 20

/* The fixed part of PERF_RECORD_MMAP2; the name follows. */
typedef struct MmapRecord {
	uint32_t pid, tid;
	uint64_t start, size, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode,
				known_since; /* the kernel puts the inode's generation there */
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_MAX];
		};
	};
	uint32_t prot, flags;
} MmapRecord;

/* In the flags of a module's record that pevd has made: `size` is only a bound. */
#define MMAP_SIZE_UNKNOWN 0x80000000
/* Likewise of a file's: it has not changed since `known_since`, by CLOCK_BOOTTIME. */
#define MMAP_KNOWN_SINCE 0x40000000

/* Of PERF_RECORD_KSYMBOL; the name follows. */
typedef struct KsymbolRecord {
	uint64_t start;
	uint32_t size;
	uint16_t type, flags;
} KsymbolRecord;

/* Of PERF_RECORD_COMM; the name follows. */
typedef struct CommRecord {
	uint32_t pid, tid;
} CommRecord;

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
typedef struct TaskRecord {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
} TaskRecord;

/* For any other record: its fixed part, then a name unless `name` is NULL, then its time. */
int record_parse(Reader body, void *fixed, size_t size, const char **name, uint64_t *time);
/* Append such a record, header and all. */
void record_put(Buffer *out, uint32_t type, const void *fixed, size_t size, const char *name,
		uint64_t time);

/* What follows the common fields in the raw data of initcall_start and initcall_finish. */
typedef struct InitcallFields {
	unsigned long function;
	int32_t result; /* only in the second's */
} InitcallFields;

/* And of module_load. */
typedef struct ModuleLoadFields {
	uint32_t taints, name; /* its size << 16 | its offset */
} ModuleLoadFields;

/* What the sample is too short for becomes 0. */
void record_fields(const PmuEvent *event, const Sample *sample, void *out, size_t size,
		   size_t alignment);
#define RECORD_FIELDS(event, sample, out) \
	record_fields(event, sample, out, sizeof(*(out)), _Alignof(typeof(*(out))))
