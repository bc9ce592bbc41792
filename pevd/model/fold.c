/* SPDX-License-Identifier: GPL-2.0 */
#include "model/fold-finish.h"

const FoldLimits fold_default_limits = {
	.boot = { .entries = 24 << 10, .frames = 56 << 10 },
	.recent = { .entries = 20 << 10, .frames = 40 << 10 },
	.older = { .entries = 8 << 10, .frames = 16 << 10 },
	.stackless = 8 << 10,
	.full = { .entries = 80 << 10, .frames = 160 << 10 },
};

/* What each further CPU adds, in so many parts of `recent`: by default 256 entries or 512 frames. */
#define PARTS 80

typedef struct Growth {
	FoldBudget latest, hour, older;
} Growth;

static const FoldBudget more_whole = { 16, 5 };
static const FoldBudget more_leaves_by_cpu = { 0, 8 };
static const Growth more_without_cpu = { .hour = { 1, 1 }, .older = { 1, 1 } };
static const Growth more_leaves = { { 2, 1 }, { 3, 1 }, { 1, 1 } };
static const Growth more_tasks = { .hour = { 1 } };
static const Growth more_cpu_totals = { .latest = { 1 }, .hour = { 1 } };
/* The sum of all that, and room to grow until the next fold. */
static const FoldBudget more_full = { 35, 25 };

/* The boot's frames do not depend on the CPUs, and all of it has to fit into a boot record. */
#define BOOT_GROWS_UP_TO_CPUS 48
static const FoldBudget more_boot = { 4, 0 };

static uint32_t further_cpus(const Profile *p, uint32_t most)
{
	return MAX(MIN(p->n_cpus, most), FOLD_BASE_CPUS) - FOLD_BASE_CPUS;
}

static FoldBudget plus(FoldBudget a, FoldBudget b)
{
	return (FoldBudget){ a.entries + b.entries, a.frames + b.frames };
}

static FoldBudget times(const FoldLimits *limits, FoldBudget parts, uint32_t n)
{
	return (FoldBudget){ n * parts.entries * limits->recent.entries / PARTS,
			     n * parts.frames * limits->recent.frames / PARTS };
}

static FoldBudget grown(const Profile *p, const FoldLimits *limits, FoldBudget parts)
{
	return times(limits, parts, further_cpus(p, FOLD_MAX_CPUS));
}

static FoldBudget boot_growth(const Profile *p, const FoldLimits *limits)
{
	return times(limits, more_boot, further_cpus(p, BOOT_GROWS_UP_TO_CPUS));
}

/* For four events in each minute, however many CPUs there are. */
static FoldBudget bare_cpu_totals(const Profile *p, const FoldLimits *limits)
{
	uint32_t n = p->n_cpus > FOLD_BASE_CPUS ? MIN(p->n_cpus, 8 * FOLD_MAX_CPUS) : 0;

	return times(limits, (FoldBudget){ 1, 0 }, n);
}

bool fold_is_due(const Profile *p, const FoldLimits *limits)
{
	FoldBudget full = plus(plus(limits->full, grown(p, limits, more_full)),
			       plus(boot_growth(p, limits), bare_cpu_totals(p, limits)));

	return p->entries.n > full.entries || p->stacks.n > full.frames;
}

/* Returns what the last hour has left over. */
static FoldBudget keep_whole(Folder *f, const FoldLimits *limits)
{
	FoldBudget boot = plus(limits->boot, boot_growth(f->from, limits)), older = limits->older;
	FoldBudget hour = { limits->recent.entries / 4, limits->recent.frames / 4 };
	FoldBudget leaves = { 0, limits->recent.frames / 8 };
	FoldBudget latest = { limits->recent.entries - hour.entries,
			      limits->recent.frames - hour.frames - leaves.frames };
	bool lacks_frames;

	latest = plus(latest, grown(f->from, limits, more_whole));
	leaves = plus(leaves, grown(f->from, limits, more_leaves_by_cpu));

	folder_begin_step(f, SOURCE_SAMPLES, LOSE_NOTHING);
	folder_keep(f, GROUP_BOOT, &boot);
	folder_keep(f, GROUP_OLDER, &older);
	lacks_frames = folder_keep(f, GROUP_LATEST, &latest);
	latest = plus(latest, leaves);
	if (!lacks_frames) {
		hour = plus(hour, latest);
		folder_keep(f, GROUP_HOUR, &hour);
		return hour;
	}

	/* A leaf takes one frame at most, and is all that `top` needs. */
	folder_keep(f, GROUP_HOUR, &hour);
	latest = plus(latest, hour);
	folder_begin_step(f, SOURCE_SAMPLES, LOSE_CALLERS);
	folder_keep(f, GROUP_LATEST, &latest);
	return latest;
}

/* What one group does not need goes to the next. */
static void keep_thinned(Folder *f, const FoldLimits *limits, const Growth *growth,
			 FoldBudget *left)
{
	*left = plus(*left, grown(f->from, limits, growth->latest));
	folder_keep(f, GROUP_LATEST, left);
	*left = plus(*left, grown(f->from, limits, growth->hour));
	folder_keep(f, GROUP_HOUR, left);
	*left = plus(*left, grown(f->from, limits, growth->older));
	folder_keep(f, GROUP_HOUR | GROUP_OLDER, left);
}

/* The boot has first claim on half of the room, since its entries can gain no more samples. */
static FoldBudget keep_stackless_boot(Folder *f, uint32_t limit)
{
	FoldBudget left = { .entries = limit / 2 };

	folder_begin_step(f, SOURCE_SAMPLES, LOSE_STACK);
	folder_keep(f, GROUP_BOOT, &left);
	left.entries += limit - limit / 2;
	return left;
}

static void keep_nothing_but_weight(Folder *f)
{
	folder_begin_step(f, SOURCE_SAMPLES, LOSE_CPU | LOSE_STACK | LOSE_TASK);
	folder_keep(f, GROUP_ALL, &(FoldBudget){ .entries = UINT32_MAX });
	folder_end_step(f);
}

static void keep_cpu_totals(Folder *f, const FoldLimits *limits, FoldBudget left)
{
	folder_add_cpu_totals(f);
	folder_begin_step(f, SOURCE_CPU_TOTALS, LOSE_STACK);
	keep_thinned(f, limits, &more_cpu_totals, &left);

	left = plus(left, bare_cpu_totals(f->from, limits));
	folder_begin_step(f, SOURCE_CPU_TOTALS, LOSE_STACK | LOSE_TASK);
	folder_keep(f, GROUP_ALL, &left);
	folder_end_step(f);
}

static void thin_for_few_cpus(Folder *f, const FoldLimits *limits)
{
	FoldBudget left = keep_stackless_boot(f, limits->stackless);
	FoldBudget latest = { .entries = left.entries / 2 };

	left.entries -= latest.entries;
	folder_keep(f, GROUP_LATEST, &latest);
	left = plus(left, latest);
	folder_keep(f, GROUP_ALL, &left);
	keep_nothing_but_weight(f);
}

static void thin_for_many_cpus(Folder *f, const FoldLimits *limits, FoldBudget left)
{
	folder_begin_step(f, SOURCE_SAMPLES, LOSE_CPU);
	keep_thinned(f, limits, &more_without_cpu, &left);
	folder_begin_step(f, SOURCE_SAMPLES, LOSE_CPU | LOSE_CALLERS);
	keep_thinned(f, limits, &more_leaves, &left);

	left = plus(left, keep_stackless_boot(f, limits->stackless));
	folder_begin_step(f, SOURCE_SAMPLES, LOSE_CPU | LOSE_STACK);
	folder_keep(f, GROUP_BOOT, &left);
	keep_thinned(f, limits, &more_tasks, &left);

	keep_nothing_but_weight(f);
	keep_cpu_totals(f, limits, left);
}

int fold_profile(Profile *p, const FoldLimits *limits, uint32_t current_minute,
		 const SoftSpan *soft_reboot, Profile **out)
{
	bool has_many_cpus = p->n_cpus > FOLD_BASE_CPUS;
	CLEANUP(folder_clear) Folder f = {};
	FoldBudget left;

	folder_init(&f, p, current_minute, has_many_cpus);
	f.soft_reboot = soft_reboot;
	left = keep_whole(&f, limits);
	if (has_many_cpus)
		thin_for_many_cpus(&f, limits, left);
	else
		thin_for_few_cpus(&f, limits);

	return f.error ?: folder_finish(&f, out);
}
