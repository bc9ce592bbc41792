/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "model/profile.h"
#include "model/share.h"

/*
 * One boot's file; docs/records.md has the format. It stays JSON in memory. Reading checks every
 * documented key's type and range, so what has been read can be used without further checks.
 * Every string and key is text. A list or a map that the file leaves out is there and empty, but
 * for "off_cpu" and the phases of "counts" and "functions". Times are within 2^60 of 0, and each
 * event's counts and weights add up to at most 2^61.
 */

#define BOOT_RECORD_FORMAT "pevd-boot"
#define BOOT_RECORD_VERSION 1
#define BOOT_RECORD_SUFFIX ".json.gz"

/* How much of a record is parsed. Each includes those before it. */
typedef enum BootRecordPart {
	BOOT_RECORD_HEAD,
	BOOT_RECORD_OWNERS, /* initcalls, modules, units */
	BOOT_RECORD_ALL, /* functions, recorded, profile */
} BootRecordPart;

typedef struct BootRecord {
	char *path;
	json_object *json;
	BootRecordPart part;
	uint64_t stamp; /* tells this file from a later one of its name; 0 for a pipe */
} BootRecord;

/* These log why they fail, naming the file. */
int boot_record_read(const char *path, BootRecordPart part, BootRecord **out);
/* For one of many: the failure is a warning that the file is skipped. */
int boot_record_read_or_skip(const char *path, BootRecordPart part, BootRecord **out);
/* Whether its checksum, its head and its owners are right. It logs nothing. */
bool boot_record_can_be_read(const char *path);
/* For a file that has failed without a word: warns that it is skipped, and says why. */
void boot_record_warn_of(const char *path);
/* Reads the file again if less than `part` has been parsed. What is in `json` stays there. */
int boot_record_need(BootRecord *record, BootRecordPart part);
/* Frees what lies beyond `part`. The owners of a boot take about a megabyte. */
void boot_record_forget(BootRecord *record, BootRecordPart part);
/*
 * Replaces a regular file atomically and durably, with mode 0600. "-" is stdout; that, a device
 * and a pipe are written in place. What would not read back is refused.
 */
int boot_record_write(json_object *json, const char *path);

BootRecord *boot_record_free(BootRecord *record);
DEFINE_CLEANUP(BootRecord *, boot_record_free)

/* The item of "phases", or NULL if the boot had no such phase. */
json_object *boot_record_phase(const BootRecord *record, Phase phase);
/* From perf init to the end of the last phase. */
uint64_t boot_record_duration(const BootRecord *record);
/* An event's count in these phases, over all CPUs. It is -1 if it was counted in none of them. */
int64_t boot_record_count(const BootRecord *record, const char *event, PhaseRange phases);

/* `shares` is an event's, or one of Snapshot's PhaseShares, or NULL. */
Share boot_record_sum_shares(json_object *shares, PhaseRange phases);
Share boot_record_share(const BootRecord *record, const char *event, PhaseRange phases);
/* Of an item of "initcalls": its module's name, or NULL if it is built in. */
const char *boot_record_module_of(json_object *initcall);

/*
 * The record's samples, with an object for each frame that is named as the frame is. An entry's
 * `event` is the position in "profile"."events", plus 1. It needs BOOT_RECORD_ALL.
 */
int boot_record_profile(const BootRecord *record, Profile **out);
/* That ID for an event's name, or 0 if the event was not sampled. */
uint16_t boot_record_event_id(const BootRecord *record, const char *name);
