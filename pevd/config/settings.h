/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* What pevd.conf and its drop-ins say; see docs/settings.md. */

typedef enum OffCpuSetting {
	OFF_CPU_BOOT,
	OFF_CPU_ALWAYS,
	OFF_CPU_NEVER,
} OffCpuSetting;

typedef enum BudgetKind {
	BUDGET_PHASE, /* pattern: kernel, initrd, userspace or boot */
	BUDGET_INITCALL,
	BUDGET_MODULE,
	BUDGET_UNIT,
	BUDGET_COUNT, /* pattern: an event's name */
} BudgetKind;

typedef struct Budget {
	BudgetKind kind;
	char *pattern; /* a name or a glob */
	uint64_t limit; /* nanoseconds, or hits */
} Budget;

const char *budget_kind_name(BudgetKind kind);
bool budget_matches(const Budget *budget, const char *name);

/* An [Event NAME] that the kernel would accept. What was not asked for is 0, false or NULL. */
typedef struct EventSetting {
	char *name, *source, *addr, *func;
	uint64_t period, hz, boot_hz;
	bool stack, raw;

	/* Where it was last defined. */
	unsigned int line;
	const char *file; /* one of Settings.files */
} EventSetting;

typedef struct SettingsProblem {
	char *file; /* text, like the message; see base/text.h */
	unsigned int line; /* 0 if it is about the whole file */
	char *message;
} SettingsProblem;

typedef struct Settings {
	uint64_t summary_interval_ns; /* 0 for none */
	OffCpuSetting off_cpu;
	bool waits;

	uint64_t deadline_ns; /* of uptime, after which a boot is recorded unfinished */
	uint32_t max_records;
	uint64_t max_history_bytes;
	bool keeps_minutes;
	uint64_t minutes_max_age_ns, minutes_max_bytes;

	uint32_t baseline_boots;
	Budget *budgets; /* of several that match a name, the last one holds */
	size_t n_budgets;

	/* What takes boot parameters; see config/parameters.h. */
	bool default_events;
	uint64_t ring_bytes; /* 0 for the kernel's choice */
	char **timed_functions; /* globs */
	size_t n_timed_functions;
	EventSetting *events;
	size_t n_events;

	char **files; /* as text, in the order in which they were read */
	size_t n_files;
	SettingsProblem *problems;
	size_t n_problems;
	bool runtime_dir_hidden; /* this user may not look for settings in /run/pevd */
} Settings;

/* From the usual places. What is wrong is a warning and is left out; it fails only for memory. */
int settings_load(Settings *out);
/* From this file alone. Anything that is wrong is logged, and fails it. */
int settings_load_file(const char *path, Settings *out);
/* Accepts a zeroed one. */
void settings_clear(Settings *settings);

/*
 * Reads `paths`, which end in NULL, each as a drop-in to those before; without any, the usual
 * places. It logs nothing, fails only for memory, and lists what is wrong in `problems`.
 */
int settings_read(const char *const *paths, Settings *out);
/* Logs each problem. Returns -EINVAL if there is one. */
int settings_log_problems(const Settings *settings, int priority);

const char *off_cpu_setting_name(OffCpuSetting setting);
