/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"
#include "model/boot-id.h"
#include "model/death.h"
#include "model/jobs.h"
#include "model/phase.h"
#include "model/share.h"
#include "model/shutdown.h"
#include "model/waits.h"

/*
 * One boot: what every command that reads a record is a function of. docs/record-format.md says what each
 * value means. Times are nanoseconds of CLOCK_BOOTTIME, and every string is text; see base/text.h.
 *
 * A number that is not known is UNKNOWN, and a string NULL. In a boot that has been read, times are
 * within 2^60 of 0, every position is valid, and each event's counts, the owners' times and the
 * samples' weights add up to at most 2^61.
 */

#define UNKNOWN INT64_MIN

static inline bool known(int64_t number)
{
	return number != UNKNOWN;
}

static inline int64_t or_zero(int64_t number)
{
	return known(number) ? number : 0;
}

/* A boot is stored, read and freed in parts. */
typedef enum BootPart {
	PART_SUMMARY,
	PART_OWNERS,
	PART_FUNCTIONS,
	PART_RECORDED,
	PART_PROFILE,
	/* A record has these only if the boot's waits were recorded. */
	PART_JOBS,
	PART_WAITS,
	PART_SHUTDOWN, /* only if its shutdown was watched */
	PART_LAST, /* only if it died with a flight recorder */
	N_PARTS,
} BootPart;

/* Sets of them, each with the parts that it refers to. */
typedef enum BootParts {
	WITH_SUMMARY = 1 << PART_SUMMARY,
	WITH_OWNERS = 1 << PART_OWNERS | WITH_SUMMARY,
	WITH_FUNCTIONS = 1 << PART_FUNCTIONS | WITH_SUMMARY,
	WITH_RECORDED = 1 << PART_RECORDED | WITH_SUMMARY,
	WITH_PROFILE = 1 << PART_PROFILE | WITH_OWNERS,
	WITH_WAITS = 1 << PART_WAITS | 1 << PART_JOBS | WITH_OWNERS,
	WITH_SHUTDOWN = 1 << PART_SHUTDOWN | WITH_SUMMARY,
	WITH_LAST = 1 << PART_LAST | WITH_SUMMARY,
	WITH_ALL = (1 << N_PARTS) - 1,
} BootParts;

typedef enum BootEnd {
	END_FINISHED,
	END_DEADLINE,
	END_EARLY,
	END_UNKNOWN, /* a stub: the boot was never recorded, and has no phases */
	END_DIED, /* it died before it was recorded, and this is what the flight recorder had */
} BootEnd;

/* How the machine stopped. */
typedef enum BootStop {
	STOP_UNKNOWN,
	STOP_SHUTDOWN,
	STOP_PANIC,
	STOP_UNCLEAN,
	STOP_SOFT_REBOOT,
} BootStop;

/* Of a boot that is one. Its only phase is userspace, and its times go on from the kernel's start. */
typedef struct BootSoftReboot {
	bool is_known;
	const char *kernel_id;
	int64_t number; /* counted from 1 for each kernel */
	int64_t ordered; /* when the boot before it began to shut down */
	int64_t start;
} BootSoftReboot;

typedef struct BootSystem {
	const char *architecture, *cpu_model, *product, *kernel, *kernel_build, *cmdline, *os;
	int64_t cpus, memory_bytes;
} BootSystem;

typedef struct BootPhase {
	Phase phase;
	int64_t start, end, counted_until;
} BootPhase;

typedef struct BootGap {
	int64_t cpu, start, end;
} BootGap;

typedef struct BootShare {
	bool is_known;
	int64_t enabled, running;
} BootShare;

typedef struct BootShares {
	bool is_known; /* only for a hardware event */
	BootShare phases[N_BOOT_PHASES];
} BootShares;

typedef struct BootEvent {
	const char *name, *unit, *source, *definition;
	int64_t since;
	int64_t samples, lost; /* known if it is sampled */
	int64_t unlisted; /* known if its hits are recorded */
	Numbers counts[N_BOOT_PHASES]; /* by CPU; `items` is NULL if it was not counted then */
	BootShares shares;
	LIST(BootGap) gaps;
} BootEvent;

typedef struct BootOffCpu {
	bool is_known;
	int64_t since, until, gap, samples, lost;
} BootOffCpu;

typedef struct BootUnavailable {
	const char *name, *reason;
} BootUnavailable;

typedef struct BootFaults {
	int64_t side_band_lost, malformed, folded, calls_missed;
	int64_t initcalls_missed, initrd_units_missed;
} BootFaults;

/* Of an initcall or a unit. With a start and no duration, it had not finished. */
typedef struct Times {
	int64_t start, duration, running, waiting, blocked;
} Times;

#define TIMES_UNKNOWN ((Times){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN })

/* Where an initcall or a unit stands to the critical path. */
typedef struct OnPath {
	bool is_known;
	int64_t time; /* that it has of the path */
	int64_t slack; /* how much later it could have been; unknown if nothing waited for it */
} OnPath;

typedef struct BootInitcall {
	const char *name;
	Phase phase;
	Times times;
	int64_t result;
	const char *module, *unit;
	OnPath path;
} BootInitcall;

typedef struct BootModule {
	const char *name;
	int64_t time;
} BootModule;

typedef struct BootUnit {
	const char *name;
	Phase phase;
	bool critical, partial;
	Times times;
	OnPath path;
} BootUnit;

/* Something that a person could change, and what it cost the boot; docs/why.md has the kinds. */
typedef struct BootCause {
	const char *name, *kind;
	const char *unit; /* NULL if it belongs to none */
	Phase phase;
	int64_t time; /* on the critical path */
	int64_t saving; /* if it took no time */
	/* Of its own accord or for a device, on the path or beside it, with the boot's end waiting. */
	int64_t asleep;
	const char *text; /* a sentence */
	int64_t unowned; /* of `time`: what is no initcall's or unit's */
} BootCause;

typedef struct BootFunction {
	const char *name;
	int64_t calls, total, self, sleep;
} BootFunction;

typedef LIST(BootFunction) BootFunctions;

/* A string, or in decimal a number of 64 bits with or without a sign. */
typedef struct Scalar {
	const char *text;
	bool is_number;
} Scalar;

typedef struct BootField {
	const char *name;
	Scalar value;
} BootField;

/* Of a rare event. */
typedef struct BootHit {
	const char *name;
	int64_t time, cpu;
	LIST(BootField) fields;
} BootHit;

typedef LIST(BootHit) BootHits;

/*
 * What frames lie in: one segment of a file's code, or a name in brackets such as "[kernel]". The
 * three numbers are known together, and only if the file could be read.
 */
typedef struct BootMapping {
	const char *name, *build_id;
	int64_t offset, address, size; /* the address is the ELF file's, and not a process's */
} BootMapping;

typedef LIST(BootMapping) BootMappings;

/* Of a mapping's numbers and of an offset in a file, so that they can be added. */
#define MAPPING_MAX_NUMBER ((INT64_C(1) << 60) - 1)

typedef struct BootPlace {
	int32_t mapping;
	int64_t offset; /* in the file, or -1 */
} BootPlace;

/* These two hold positions in the profile's lists, or -1 for none. */
typedef struct BootCall {
	int32_t caller, name, kernel;
} BootCall;

typedef struct BootSample {
	int32_t event, phase, call, task, unit, cpu;
	int32_t initcall; /* among the boot's */
	int64_t weight, samples;
} BootSample;

typedef struct BootProfile {
	Names events, names;
	LIST(BootCall) calls; /* a caller comes first */
	LIST(BootSample) samples;
	/* One place for each call. An older record has neither of these. */
	BootMappings mappings;
	LIST(BootPlace) places;
} BootProfile;

/* The last seconds of a boot that died. */
typedef struct BootLast {
	LIST(LastCpu) cpus;
	LIST(LastCount) counts;
	LIST(LastWake) wakes;
	BootHits recorded;
	Names log;
	LIST(LastSample) samples;
	BootProfile profile; /* what they refer to; it has no samples of its own */
} BootLast;

typedef struct Boot {
	/* The summary. */
	const char *id, *machine_id, *hostname, *pevd_version, *mode;
	int64_t number, realtime, log_offset;
	BootEnd end;
	BootStop stopped;
	BootSoftReboot soft_reboot;
	BootSystem system;
	LIST(BootPhase) phases; /* each begins where the last ended */
	int64_t firmware, loader; /* how long each took, before the time 0 */
	BootShutdown shutdown;
	BootDeath death;
	LIST(BootEvent) events;
	BootOffCpu off_cpu;
	BootWaitSpan wait_span;
	LIST(BootUnavailable) unavailable;
	BootFaults faults;

	/* The owners of its time. */
	LIST(BootInitcall) initcalls;
	LIST(BootModule) modules;
	LIST(BootUnit) units;
	LIST(BootCause) causes; /* `items` is NULL if the boot's waits were not recorded */

	BootFunctions functions[N_BOOT_PHASES];
	BootHits recorded;
	BootProfile profile;

	BootJobs jobs;
	LIST(BootSource) sources;
	BootWaits waits;

	BootStops stops;
	BootLast last;

	BootParts parts; /* the others are empty */
	Arena arenas[N_PARTS];

	/* The file that has the other parts, and what tells it from a later one of its name. */
	const char *path;
	uint64_t stamp; /* 0 if it cannot be read again */
} Boot;

/* Nothing is known of it. NULL if out of memory. */
Boot *boot_new(void);
Boot *boot_free(Boot *boot);
DEFINE_CLEANUP(Boot *, boot_free)

/* Of any of its arenas. */
int boot_error(const Boot *boot);

extern const char *const boot_end_names[], *const boot_stop_names[], *const actor_kind_names[];
extern const char *const shutdown_seen_names[];

static inline bool boot_is_stub(const Boot *boot)
{
	return boot->end == END_UNKNOWN;
}

/* Whether the boot itself has recorded it. Only such a record is judged, or compared with. */
static inline bool boot_was_recorded(const Boot *boot)
{
	return boot->end != END_UNKNOWN && boot->end != END_DIED;
}

/* The ID under which the journal, the history and the flight recorder know it. */
static inline const char *boot_kernel_id(const Boot *boot)
{
	return boot->soft_reboot.is_known ? boot->soft_reboot.kernel_id : boot->id;
}

/* The wall clock when it began. It may be unknown. */
int64_t boot_date(const Boot *boot);

/* The last seconds' profile, with its samples from that time on, whose list is in the arena. */
BootProfile boot_last_profile(const Boot *boot, int64_t since, Arena *arena);

/* These give NULL if the boot has none. */
const BootPhase *boot_phase(const Boot *boot, Phase phase);
const BootEvent *boot_event(const Boot *boot, const char *name);
/* Why it did not run. */
const char *boot_unavailable(const Boot *boot, const char *name);
/* NULL if it is built in. */
const char *boot_initcall_module(const BootInitcall *call);
const BootField *boot_hit_field(const BootHit *hit, const char *name);

/* Whether it is one in hex, as a mapping has it. */
bool is_build_id(const char *text);
/* With its strings in that arena. */
BootMapping mapping_copy(Arena *arena, const BootMapping *mapping);
/* What a place in the mapping keeps of a frame's offset: -1 if that could name nothing later. */
int64_t mapping_kept_offset(const BootMapping *mapping, uint64_t offset);
/* For a frame with no symbol, as in "libc.so.6+0x26060", the length of the file's name. Else -1. */
int unnamed_frame_file(const char *name);

/* The position among the profile's events, or -1 if it was not sampled. */
int boot_sampled_event(const Boot *boot, const char *name);

/* A phase that is no part of the boot's duration, and in which nothing is counted. */
typedef enum OuterPhase {
	OUTER_FIRMWARE,
	OUTER_LOADER,
	OUTER_SHUTDOWN,
	N_OUTER_PHASES,
} OuterPhase;

extern const char *const outer_phase_names[N_OUTER_PHASES];

/* Both of its times are unknown if the record does not have it. */
BootSpan boot_outer_phase(const Boot *boot, OuterPhase phase);
/* It is unknown for a shutdown that had not finished, too. */
int64_t boot_outer_length(const Boot *boot, OuterPhase phase);

/* Of its last phase, or 0 if it has none. */
int64_t boot_end_time(const Boot *boot);
/* From perf init to then. */
int64_t boot_duration(const Boot *boot);
/*
 * The total of systemd-analyze: from power-on, or else from the time 0. For a soft reboot it is from when
 * that was ordered. Unknown unless it finished.
 */
int64_t boot_startup_time(const Boot *boot);

/* These take NULL for an event that did not run. */

/* Over all CPUs. It is unknown if the event was counted in none of these phases. */
int64_t boot_event_count(const BootEvent *event, PhaseRange phases);
/* Also unknown if it lacked a counter for some of that time, and so compares with no other. */
int64_t boot_event_whole_count(const BootEvent *event, PhaseRange phases);
Share boot_event_share(const BootEvent *event, PhaseRange phases);

static inline bool boot_event_counts_ns(const BootEvent *event)
{
	return event && event->unit && streq(event->unit, "ns");
}
