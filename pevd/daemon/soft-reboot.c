/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/soft-reboot.h"

#include <limits.h>

#include "base/file.h"
#include "base/log.h"

static int put_event(Core *core, const PmuEvent *event, Buffer *out)
{
	const RareLog *log = &state_tally(core->collector->state, event->id)->log;
	CLEANUP(buffer_clear) Buffer counts = {};
	Sources *sources = core->sources;
	PmuShares shares;
	PmuCount total;
	int r = sources_read_counts(sources, event, &total) ?:
			sources_read_shares(sources, event, &shares);

	for (uint32_t cpu = 0; r == 0 && cpu < sources->status.n_cpus; cpu++)
		buffer_put_u64(&counts, sources->counts[cpu].value);
	if (r != 0 || counts.error)
		return r ?: counts.error;

	totals_put_event(&(EventTotals){ event->name, total.written,
					 collector_lost(core->collector, event, &total), log->first,
					 shares.now, (const uint64_t *)counts.data },
			 sources->status.n_cpus, out);
	return 0;
}

static void save(Core *core, const char *name, bool is_final)
{
	const State *state = core->collector->state;
	const PmuStatus *status = &core->sources->status;
	CLEANUP(buffer_clear) Buffer out = {};
	int r = sources_sync(core->sources);
	const PmuEvent *event;
	char path[PATH_MAX];

	totals_put_head(
		&(struct TotalsHead){
			.number = core->running.number,
			.is_final = is_final,
			.time = status->boottime,
			.n_cpus = status->n_cpus,
			.off_cpu_started = state->off_cpu.started,
			.off_cpu_samples = state->off_cpu.samples,
			.off_cpu_lost = state->off_cpu.lost,
			.side_band_lost = status->side_band_lost[RING_SAMPLES] +
					  status->side_band_lost[RING_RARE],
			.malformed = state->progress.malformed,
			.folded = state->profile->folded_samples,
		},
		&out);
	for (uint32_t i = 0; r == 0 && (event = core_event(core, i)); i++)
		r = put_event(core, event, &out);

	snprintf(path, sizeof(path), PEVD_RUNTIME_DIR "/%s", name);
	r = r ?: out.error ?: file_replace(path, out.data, out.size);
	if (r < 0)
		log_warning_errno(r, "Cannot save the soft reboot's counts in %s", path);
}

static int load(const Core *core, const char *name, Totals *out)
{
	return file_read(core->dir_fd, name, &out->file) ?:
							   totals_decode(out, core->running.number);
}

int soft_reboot_load(const Core *core, Totals *begin, Totals *end)
{
	return load(core, TOTALS_BEGIN_FILE, begin) ?: load(core, TOTALS_END_FILE, end);
}

/* Tells the state of a time of CLOCK_BOOTTIME. */
static void note(Core *core, NoteType type, uint64_t boottime)
{
	const PmuStatus *status = &core->sources->status;
	uint64_t time = status->time -
			MIN(status->time, status->boottime - MIN(status->boottime, boottime));
	int r = collector_note(core->collector, type,
			       (Note){ .subject = core->running.number, .value = time });

	if (r < 0)
		core_fail(core, r);
}

void soft_reboot_enter(Core *core)
{
	const SoftSpan *span = &core->collector->state->soft_reboot;
	CLEANUP(totals_clear) Totals begin = {}, end = {};

	(void)sources_update(core->sources);
	if (span->number != core->running.number)
		note(core, NOTE_SOFT_REBOOT, core->running.start);
	if (load(core, TOTALS_BEGIN_FILE, &begin) < 0)
		save(core, TOTALS_BEGIN_FILE, false);

	core->is_in_soft_reboot = load(core, TOTALS_END_FILE, &end) < 0 || !end.head.is_final;
	if (!core->is_in_soft_reboot && span->end == UINT64_MAX)
		note(core, NOTE_SOFT_REBOOT_END, end.head.time);
}

void soft_reboot_note(Core *core)
{
	if (core->is_in_soft_reboot)
		save(core, TOTALS_END_FILE, false);
}

void soft_reboot_finish(Core *core)
{
	if (!core->is_in_soft_reboot)
		return;

	core->is_in_soft_reboot = false;
	save(core, TOTALS_END_FILE, true);
	note(core, NOTE_SOFT_REBOOT_END, core->sources->status.boottime);
}
