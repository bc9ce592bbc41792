/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/sources.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "config/parameters.h"
#include "system/boot-watch.h"
#include "system/cpus.h"

#define DEFAULT_RING_SIZE (512 << 10)
#define RARE_RING_SIZE (64 << 10)

/* A stock kernel passes the parameter over, but whoever wrote it wants nothing collected. */
bool sources_are_turned_off(void)
{
	CLEANUP(buffer_clear) Buffer cmdline = {};
	char *rest = file_read(AT_FDCWD, "/proc/cmdline", &cmdline) == 0 ? (char *)cmdline.data :
									   NULL;
	bool off = false;

	for (const char *word; (word = strsep(&rest, " \n")) && !streq(word, "--");)
		if (streq(word, "perf_persistent=off") || streq(word, "perf_persistent=on"))
			off = streq(word, "perf_persistent=off");

	return off;
}

static int open_kernel(Sources *s)
{
	CLEANUP(buffer_clear) Buffer possible = {};
	int r = pmu_new(&s->pmu);

	if (r == 0)
		s->status = s->pmu->status;
	if (r != -EOPNOTSUPP)
		return r < 0 ? log_error_errno(r, "Cannot open the persistent PMU") : 0;

	r = cpus_read_possible(&possible);
	if (r < 0)
		return log_error_errno(r, "Cannot count the CPUs");

	s->status = (PmuStatus){ .n_cpus = cpus_limit(&possible),
				 .flags = sources_are_turned_off() ? PMU_STATUS_OFF : 0 };
	return 0;
}

static uint64_t round_to_ring(uint64_t bytes)
{
	uint64_t size = getpagesize();

	while (size < bytes)
		size *= 2;
	return size;
}

static int open_own(Sources *s, int dir_fd, const uint8_t boot_id[16], const Settings *settings)
{
	PerfOptions options = {
		.monotonic = !s->pmu,
		/* The kernel writes it as soon as one of its events has such a ring. */
		.side_band = s->status.ring_size[RING_SAMPLES] == 0,
		.ring_size = { round_to_ring(settings->ring_bytes ?: DEFAULT_RING_SIZE),
			       round_to_ring(RARE_RING_SIZE) },
	};
	int r = own_new(dir_fd, boot_id, s->status.n_cpus, options, &s->own);
	Ledger *ledger;

	if (r == -EBUSY)
		return log_error(r, "The rings have another reader. Is pevd running already?");
	if (r < 0)
		return log_error_errno(r, "Cannot set up pevd's own events");

	clocks_init(&s->clocks, dir_fd, s->status.time);
	ledger = &s->own->ledger;
	if (!s->pmu && ledger->head.start == 0) {
		ledger->head.start = clock_now(CLOCK_MONOTONIC);
		ledger_enter_phase(ledger, in_initrd() ? PHASE_INITRD : PHASE_USERSPACE,
				   ledger->head.start);
	}

	return 0;
}

/* In the place of one of that name that does not run. */
static void list_event(Sources *s, const PmuEvent *event)
{
	PmuEvent *place = (PmuEvent *)sources_find_event(s, event->name);

	if (!place && s->n_events < s->max_events)
		place = &s->events[s->n_events++];
	if (place)
		*place = *event;

	s->n_running = MAX(s->n_running, event->id);
}

int sources_new(int dir_fd, const uint8_t boot_id[16], const Settings *settings, Sources **out)
{
	CLEANUP(sources_freep) Sources *s = calloc(1, sizeof(*s));
	int r = s ? open_kernel(s) : log_error(-ENOMEM, "Out of memory.");

	if (r == 0 && !(s->status.flags & PMU_STATUS_OFF))
		r = open_own(s, dir_fd, boot_id, settings);
	if (r != 0)
		return r;

	s->max_events = s->status.n_events + SOURCES_MAX_EVENTS;
	s->events = calloc(s->max_events, sizeof(*s->events));
	s->counts = calloc(s->status.n_cpus, sizeof(*s->counts));
	if (!s->events || !s->counts)
		return log_error(-ENOMEM, "Out of memory.");

	for (; s->pmu && s->n_events < s->pmu->n_events; s->n_events++) {
		s->events[s->n_events] = s->pmu->events[s->n_events];
		s->n_running = MAX(s->n_running, s->events[s->n_events].id);
	}
	for (uint32_t i = 0; s->own && i < ledger_size(&s->own->ledger); i++)
		list_event(s, &ledger_event(&s->own->ledger, i)->event);

	r = sources_update(s);
	if (r < 0)
		return log_error_errno(r, "Cannot read the persistent PMU");

	*out = TAKE_PTR(s);
	return 0;
}

Sources *sources_free(Sources *s)
{
	if (!s)
		return NULL;

	clocks_clear(&s->clocks);
	own_free(s->own);
	pmu_free(s->pmu);
	free(s->events);
	free(s->counts);
	free(s);
	return NULL;
}

/* Returns -ENOENT if it waits for its tracepoint. */
static int start_event(Sources *s, const EventSetting *setting)
{
	const PmuEvent *listed = sources_find_event(s, setting->name);
	PmuEvent event;
	int r;

	if (listed && listed->id != 0)
		return 0;
	if (!listed && s->n_events == s->max_events)
		return 0;

	r = own_start_event(s->own, setting, s->n_running + 1, &s->status, &event);
	/* If the kernel has refused it too, its reason is the better one. */
	if (r != -ENOMEM && !(r == -EINVAL && listed && listed < s->events + s->status.n_events))
		list_event(s, &event);

	return r == -EINVAL ? 0 : r;
}

static bool is_configured(const Settings *settings, const char *name)
{
	for (size_t i = 0; i < settings->n_events; i++)
		if (streq(settings->events[i].name, name))
			return true;

	return false;
}

/* If its init fails, a module is freed whoever holds it, and closing its tracepoint would crash. */
static bool is_module_loading(void)
{
	CLEANUP(buffer_clear) Buffer modules = {};

	return file_read(AT_FDCWD, "/proc/modules", &modules) == 0 &&
	       strstr((const char *)modules.data, " Loading ");
}

static bool could_start(const Sources *s, const EventSetting *setting)
{
	const PmuEvent *listed = sources_find_event(s, setting->name);

	return (!listed || listed->id == 0) && !setting->func && !setting->addr &&
	       recipe_has_tracepoint(setting);
}

bool sources_have_news(const Sources *s, const Settings *settings)
{
	for (size_t i = 0; i < settings->n_events && (s->awaits_module || s->awaits_init); i++)
		if (could_start(s, &settings->events[i]))
			return true;

	return false;
}

int sources_configure(Sources *s, const Settings *settings)
{
	uint32_t before = s->n_running;
	int r = s->own ? sources_sync(s) : 0;

	if (r < 0 || !s->own)
		return r;

	for (const EventSetting *event = parameter_defaults; event->name && r != -ENOMEM; event++)
		if (!s->pmu && settings->default_events && !is_configured(settings, event->name))
			r = start_event(s, event);

	s->awaits_module = s->awaits_init = false;
	for (size_t i = 0; i < settings->n_events && r != -ENOMEM; i++) {
		if (could_start(s, &settings->events[i]) && is_module_loading()) {
			s->awaits_init = true;
			continue;
		}

		r = start_event(s, &settings->events[i]);
		s->awaits_module |= r == -ENOENT;
	}

	/* Before the checkpoint can have any of their IDs. */
	if (s->n_running != before)
		own_save(s->own);
	return r == -ENOMEM ? r : 0;
}

int sources_update(Sources *s)
{
	const struct LedgerHead *head = s->own ? &s->own->ledger.head : NULL;

	if (s->pmu) {
		int r = pmu_update(s->pmu);

		if (r < 0)
			return r;
		s->status = s->pmu->status;
	} else {
		s->status.boottime = clock_now(CLOCK_BOOTTIME);
		s->status.time = s->status.boottime - clock_time_suspended();
	}

	if (head && !s->pmu) {
		s->status.start = head->start;
		s->status.phase = head->phase;
		memcpy(s->status.phase_end, head->phase_end, sizeof(head->phase_end));
	}
	if (head && s->own->options.side_band)
		s->status.side_band_lost[RING_SAMPLES] =
			head->side_band_lost + s->own->pinned.notes_lost;
	if (head) {
		clocks_update(&s->clocks, &s->status);
		s->own->suspends = s->clocks.suspends;
	}
	return 0;
}

int sources_sync(Sources *s)
{
	return sources_update(s) ?: s->own ? own_sync(s->own, &s->status) : 0;
}

int sources_end_phase(Sources *s, Phase phase)
{
	int r = s->pmu ? pmu_end_phase(phase) : 0;

	r = r ?: sources_sync(s);
	if (r < 0 || !s->own)
		return r;

	r = own_take_records(s->own, s->status.time, &s->status);
	ledger_enter_phase(&s->own->ledger, phase + 1, s->status.time);
	r = r ?: sources_sync(s);
	own_save(s->own);
	return r;
}

const PmuEvent *sources_find_event(const Sources *s, const char *name)
{
	for (uint32_t i = 0; i < s->n_events; i++)
		if (streq(s->events[i].name, name))
			return &s->events[i];

	return NULL;
}

/* In the ledger, or -1. pevd's own have the highest IDs. */
static int position_of(const Sources *s, const PmuEvent *event)
{
	uint32_t n_kernel = s->n_running - (s->own ? ledger_size(&s->own->ledger) : 0);

	return event->id > n_kernel ? (int)(event->id - n_kernel - 1) : -1;
}

const LedgerEvent *sources_own_event(const Sources *s, const PmuEvent *event)
{
	int position = position_of(s, event);

	return position < 0 ? NULL : ledger_event(&s->own->ledger, position);
}

int sources_read_counts(Sources *s, const PmuEvent *event, PmuCount *total)
{
	int position = position_of(s, event);
	int r = position < 0 ? pmu_read_counts(s->pmu, event - s->events, s->counts) :
			       own_read_counts(s->own, position, s->counts);

	*total = (PmuCount){};
	for (uint32_t cpu = 0; cpu < s->status.n_cpus && r == 0; cpu++) {
		const PmuCount *count = &s->counts[cpu];

		total->value += count->value;
		total->written += count->written;
		total->lost += count->lost;
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			total->phase_end[phase] += count->phase_end[phase];
	}

	return r;
}

int sources_read_shares(const Sources *s, const PmuEvent *event, PmuShares *total)
{
	*total = (PmuShares){};
	return s->pmu && event->flags & PMU_EVENT_HARDWARE ? pmu_read_shares(s->pmu, event, total) :
							     0;
}

uint64_t sources_since(const Sources *s, const PmuEvent *event)
{
	const LedgerEvent *own = sources_own_event(s, event);

	if (own)
		return own->since;

	/* 0 is perf init, so no later start may become that. */
	return event->since ? MAX(clocks_date_early(&s->clocks, event->since), 1) : 0;
}

static GapTotal read_isolation_gaps(const Sources *s, const PmuEvent *event, Buffer *out)
{
	CLEANUP(freep) PmuCount *counts = NULL;
	GapTotal total = {};
	int r;

	if (!(event->flags & PMU_EVENT_NOHZ) || event->sample_type == 0)
		return total;

	counts = calloc(s->status.n_cpus, sizeof(*counts));
	r = counts ? pmu_read_counts(s->pmu, event - s->events, counts) : -ENOMEM;

	for (uint32_t cpu = 0; cpu < s->status.n_cpus; cpu++) {
		/* One that has never come up has missed nothing. */
		if (!quirks_is_isolated(&s->own->options.quirks, cpu) ||
		    (r == 0 && counts[cpu].value == 0))
			continue;

		buffer_put(out, &(Gap){ .cpu = cpu, .end = s->status.boottime }, sizeof(Gap));
		total.n++;
		total.time += s->status.boottime;
	}

	return total;
}

GapTotal sources_read_gaps(const Sources *s, const PmuEvent *event, Buffer *out)
{
	int position = position_of(s, event);

	return position < 0 ? read_isolation_gaps(s, event, out) :
			      own_read_gaps(s->own, position, s->status.boottime, out);
}

bool sources_began_after(const Sources *s, const PmuEvent *event, PhaseRange phases)
{
	return phases.last < s->status.phase && event->since > s->status.phase_end[phases.last];
}
