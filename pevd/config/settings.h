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
	char *pattern; /* for fnmatch(), with FNM_NOESCAPE */
	uint64_t limit; /* nanoseconds, or hits */
} Budget;

typedef struct Settings {
	uint64_t summary_interval_ns; /* 0 for none */
	OffCpuSetting off_cpu;

	uint64_t deadline_ns; /* of uptime, after which a boot is recorded unfinished */
	uint32_t max_records;
	uint64_t max_history_bytes;

	uint32_t baseline_boots;
	Budget *budgets; /* of several that match a name, the last one holds */
	size_t n_budgets;
} Settings;

/* From the usual places. What is wrong is a warning and is left out; it fails only for memory. */
int settings_load(Settings *out);
/* From this file alone. Anything that is wrong is logged, and fails it. */
int settings_load_file(const char *path, Settings *out);
/* Accepts a zeroed one. */
void settings_clear(Settings *settings);
