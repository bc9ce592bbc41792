/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/pmu.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "base/file.h"

static int read_type(uint32_t *type)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = file_read(AT_FDCWD, PMU_SYSFS "/type", &text);
	char *end;

	if (r < 0)
		return r == -ENOENT ? -EOPNOTSUPP : r;

	*type = strtoul((const char *)text.data, &end, 10);
	return *end == '\n' ? 0 : -EBADMSG;
}

int pmu_open_view(const Pmu *pmu, PmuView view, uint32_t event)
{
	struct perf_event_attr attr = {
		.type = pmu->type,
		.size = sizeof(attr),
		.config = (uint64_t)view << PMU_VIEW_SHIFT | event,
	};
	long fd = syscall(SYS_perf_event_open, &attr, -1, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? negative_errno() : (int)fd;
}

int pmu_open_alone(PmuView view)
{
	Pmu pmu = {};

	return read_type(&pmu.type) ?: pmu_open_view(&pmu, view, 0);
}

static int read_view(int fd, void *out, size_t size)
{
	ssize_t n = read(fd, out, size);

	if (n < 0)
		return negative_errno();

	return (size_t)n == size ? 0 : -EBADMSG;
}

static int read_table(const Pmu *pmu, PmuView view, uint32_t event, size_t n, size_t size,
		      void **out)
{
	CLEANUP(closep) int fd = pmu_open_view(pmu, view, event);
	CLEANUP(freep) void *table = calloc(n + 1, size);
	int r;

	if (fd < 0)
		return fd;
	if (!table)
		return -ENOMEM;

	r = read_view(fd, table, n * size);
	if (r < 0)
		return r;

	*out = TAKE_PTR(table);
	return 0;
}

static void hide_rings_and_functions(PmuStatus *status)
{
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		status->ring_size[kind] = status->side_band_lost[kind] = 0;
	status->n_rings = status->n_functions = status->calls_missed = 0;
}

/* As the kernel lists a definition that does not run. */
static int list_withheld(Pmu *pmu, const char *name, const char *definition)
{
	PmuEvent *events, *event;

	for (uint32_t i = 0; i < pmu->n_events; i++)
		if (streq(pmu->events[i].name, name))
			return 0;

	events = reallocarray(pmu->events, pmu->n_events + 1, sizeof(*events));
	if (!events)
		return -ENOMEM;

	pmu->events = events;
	event = &events[pmu->n_events++];
	*event = (PmuEvent){ .error = PMU_LOCKDOWN_REASON };
	snprintf(event->name, sizeof(event->name), "%s", name);
	snprintf(event->definition, sizeof(event->definition), "%s", definition);
	return 0;
}

static int keep_to_counts(Pmu *pmu)
{
	int r = 0;

	for (uint32_t i = 0; i < pmu->n_events; i++) {
		PmuEvent *event = &pmu->events[i];

		if (event->sample_type)
			event->flags = (event->flags & ~PMU_EVENT_RARE) | PMU_EVENT_WITHHELD;
		event->sample_type = 0;
	}

	if (pmu->status.n_rings > 0)
		r = list_withheld(pmu, "samples", "profiles and rare events' records");
	if (r == 0 && pmu->status.n_functions > 0)
		r = list_withheld(pmu, PMU_GRAPH_PARAMETER, "function timing");

	pmu->locked_down = true;
	return r ?: pmu_update(pmu);
}

int pmu_new(Pmu **out)
{
	CLEANUP(pmu_freep) Pmu *pmu = calloc(1, sizeof(*pmu));
	void *events = NULL;
	int r;

	if (!pmu)
		return -ENOMEM;

	pmu->functions_fd = -1;
	r = read_type(&pmu->type);
	pmu->status_fd = r < 0 ? r : pmu_open_view(pmu, PMU_VIEW_STATUS, 0);
	if (pmu->status_fd < 0)
		return pmu->status_fd;

	r = pmu_update(pmu) ?:
		    read_table(pmu, PMU_VIEW_EVENTS, 0, pmu->status.n_events, sizeof(PmuEvent),
			       &events);
	if (r != 0)
		return r;
	pmu->events = events;
	pmu->n_events = pmu->status.n_events;

	/* Lockdown refuses this view along with the rings, but leaves alone one that is open. */
	pmu->functions_fd = pmu_open_view(pmu, PMU_VIEW_FUNCTIONS, 0);
	r = pmu->functions_fd == -EPERM ? keep_to_counts(pmu) : MIN(pmu->functions_fd, 0);
	if (r < 0)
		return r;

	pmu->count_fds = calloc(pmu->n_events + 1, sizeof(*pmu->count_fds));
	if (!pmu->count_fds)
		return -ENOMEM;

	for (uint32_t i = 0; i < pmu->n_events; i++)
		pmu->count_fds[i] = -1;

	*out = TAKE_PTR(pmu);
	return 0;
}

Pmu *pmu_free(Pmu *pmu)
{
	if (!pmu)
		return NULL;

	for (uint32_t i = 0; pmu->count_fds && i < pmu->n_events; i++)
		closep(&pmu->count_fds[i]);
	closep(&pmu->functions_fd);
	closep(&pmu->status_fd);
	free(pmu->count_fds);
	free(pmu->events);
	free(pmu);
	return NULL;
}

int pmu_update(Pmu *pmu)
{
	int r = read_view(pmu->status_fd, &pmu->status, sizeof(pmu->status));

	if (pmu->locked_down) {
		hide_rings_and_functions(&pmu->status);
		pmu->status.n_events = pmu->n_events;
	}

	return r;
}

int pmu_read_counts(Pmu *pmu, uint32_t position, PmuCount *counts)
{
	int *fd = &pmu->count_fds[position];

	if (*fd < 0)
		*fd = pmu_open_view(pmu, PMU_VIEW_COUNTS, pmu->events[position].id);

	return *fd < 0 ? *fd : read_view(*fd, counts, pmu->status.n_cpus * sizeof(*counts));
}

static void add_share(Share *sum, Share share)
{
	sum->enabled += share.enabled;
	sum->running += share.running;
}

int pmu_read_shares(const Pmu *pmu, const PmuEvent *event, PmuShares *total)
{
	CLEANUP(freep) void *table = NULL;
	int r = read_table(pmu, PMU_VIEW_TIMES, event->id, pmu->status.n_cpus, sizeof(PmuShares),
			   &table);

	*total = (PmuShares){};
	for (uint32_t cpu = 0; table && cpu < pmu->status.n_cpus; cpu++) {
		const PmuShares *shares = (const PmuShares *)table + cpu;

		add_share(&total->now, shares->now);
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			add_share(&total->phase_end[phase], shares->phase_end[phase]);
	}

	return r;
}

Share pmu_share_in(const PmuStatus *status, const PmuShares *shares, PhaseRange phases)
{
	uint64_t enabled[N_BOOT_PHASES], running[N_BOOT_PHASES];

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++) {
		enabled[phase] = shares->phase_end[phase].enabled;
		running[phase] = shares->phase_end[phase].running;
	}

	return (Share){ phase_range_rise(phases, status->phase, enabled, shares->now.enabled),
			phase_range_rise(phases, status->phase, running, shares->now.running) };
}

int pmu_read_functions(const Pmu *pmu, PmuFunction **out)
{
	size_t n = pmu->status.n_functions;
	CLEANUP(freep) PmuFunction *functions = calloc(n + 1, sizeof(*functions));
	int r = functions ? read_view(pmu->functions_fd, functions, n * sizeof(*functions)) :
			    -ENOMEM;

	if (r == 0)
		*out = TAKE_PTR(functions);
	return r;
}

int pmu_end_phase(Phase phase)
{
	const char *path = phase == PHASE_INITRD ? PMU_SYSFS "/initrd_done" :
						   PMU_SYSFS "/boot_done";

	return file_write(AT_FDCWD, path, 0, "1");
}
