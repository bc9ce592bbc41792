/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/own.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/file.h>

#include "base/clock.h"
#include "base/log.h"
#include "sources/own-cpus.h"
#include "sources/own-pinned.h"
#include "system/cpus.h"

#define LOCK_FILE "lock"
/* As the patched kernel has it. */
#define MAX_BOOT_HZ_TIME (120 * NSEC_PER_SEC)

static int open_folder(Own *o)
{
	int r;

	o->lock_fd = openat(o->dir_fd, LOCK_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	if (o->lock_fd >= 0 && flock(o->lock_fd, LOCK_EX | LOCK_NB) < 0)
		return -EBUSY;

	r = ledger_load(&o->ledger, o->dir_fd);
	if (r < 0 && r != -ENOENT)
		log_warning_errno(r, "Cannot use the ledger, so pevd's own events begin anew");
	return 0;
}

int own_new(int dir_fd, const uint8_t boot_id[16], uint32_t n, PerfOptions options, Own **out)
{
	CLEANUP(own_freep) Own *o = malloc(sizeof(*o));
	int r;

	if (!o)
		return -ENOMEM;

	*o = (Own){ .dir_fd = dir_fd, .lock_fd = -1, .ledger.head.n_cpus = n, .options = options };
	memcpy(o->ledger.head.boot_id, boot_id, sizeof(o->ledger.head.boot_id));
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		o->options.poll_fds[kind] = epoll_create1(EPOLL_CLOEXEC);

	o->cpus = calloc(n, sizeof(*o->cpus));
	o->values = calloc(n, sizeof(*o->values));
	o->pinned.slots = calloc(n, sizeof(*o->pinned.slots));
	o->pinned.has_run = calloc(n, sizeof(*o->pinned.has_run));
	if (!o->cpus || !o->values || !o->pinned.slots || !o->pinned.has_run ||
	    MIN(o->options.poll_fds[0], o->options.poll_fds[1]) < 0)
		return negative_errno();

	r = cpus_read_possible(&o->possible);
	if (r == 0)
		r = cpus_limit(&o->possible) > n ? -ERANGE : open_folder(o);
	if (r < 0)
		return r;

	quirks_find(&o->options.quirks, options.side_band);
	pinned_adopt(o);

	*out = TAKE_PTR(o);
	return 0;
}

Own *own_free(Own *o)
{
	if (!o)
		return NULL;

	/* First, for closing a tracepoint's last event can take long. */
	closep(&o->lock_fd);
	for (uint32_t cpu = 0; o->cpus && cpu < own_n_cpus(o); cpu++)
		perf_cpu_free(o->cpus[cpu]);
	for (size_t i = 0; i < LEDGER_MAX_EVENTS; i++) {
		counter_free(o->counters[i]);
		free(o->pinned.counts[i]);
	}
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		closep(&o->options.poll_fds[kind]);

	quirks_clear(&o->options.quirks);
	ledger_clear(&o->ledger);
	buffer_clear(&o->records);
	buffer_clear(&o->execs);
	buffer_clear(&o->possible);
	sampler_free(o->pinned.sampler);
	free(o->pinned.slots);
	free(o->pinned.has_run);
	free(o->cpus);
	free(o->values);
	free(o);
	return NULL;
}

/* If that cannot be done, the event is perf's from here on. */
static void start_counter(Own *o, uint32_t position)
{
	LedgerEvent *event = ledger_event(&o->ledger, position);
	const char *tracepoints[COUNTER_MAX_TRACEPOINTS + 1];
	char room[256];
	int r;

	event->by_bpf = false;
	if (!recipe_tracepoints(&event->recipe, &event->event, room, tracepoints))
		return;

	r = counter_start(event->event.name, tracepoints, event->event.flags & PMU_EVENT_NS) ?:
		    counter_open(event->event.name, &o->counters[position]);
	if (r < 0) {
		snprintf(event->fallback, sizeof(event->fallback), "cannot load and pin BPF: %s",
			 strerror(-r));
		return;
	}

	event->by_bpf = true;
	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++)
		ledger_count(&o->ledger, position, cpu)->counter = 0;
}

static void end_gaps(Own *o, uint32_t position)
{
	uint64_t now = clock_now(CLOCK_BOOTTIME);

	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++)
		ledger_end_gap(&o->ledger, position, cpu, now);
}

/* Someone may have removed its pins. What it had counted when it was last read is kept. */
static void adopt_counter(Own *o, uint32_t position)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);

	if (counter_open(event->event.name, &o->counters[position]) == 0)
		return;

	start_counter(o, position);
	if (!own_needs_perf(event) || o->carriers[position] == CARRIER_ONE_LINK)
		end_gaps(o, position);
}

static int read_counter(Own *o, uint32_t position)
{
	int r = counter_read(o->counters[position], o->values);

	if (r < 0)
		return r;

	cpus_spread(&o->possible, o->values);
	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++) {
		LedgerCount *count = ledger_count(&o->ledger, position, cpu);

		count->value += o->values[cpu] - count->counter;
		count->counter = o->values[cpu];
	}

	return 0;
}

int own_start_event(Own *o, const EventSetting *setting, uint32_t id, const PmuStatus *status,
		    PmuEvent *out)
{
	uint32_t position = ledger_size(&o->ledger);
	LedgerEvent fresh = {};
	int r = recipe_make(setting, &fresh.recipe, out);

	if (r < 0)
		return r;

	fresh.event = *out;
	fresh.event.id = id;
	r = ledger_add(&o->ledger, &fresh);
	if (r == -ENOMEM)
		return r;

	if (r == 0) {
		/* First, for what the counter has and the sampler lacks is shown as lost. */
		if (out->sample_type)
			pinned_prepare(o);
		start_counter(o, position);
		(void)pinned_start(o, position);
		if (own_needs_perf(ledger_event(&o->ledger, position)))
			r = own_cpus_open(o, position, status);
		/* With a counter it has its count, and its samples have a gap that goes on. */
		if (r < 0 && !ledger_event(&o->ledger, position)->by_bpf) {
			if (own_is_pinned(o, position))
				sampler_stop(o->pinned.sampler, position);
			ledger_remove_last(&o->ledger);
		}
	}

	if (position == ledger_size(&o->ledger)) {
		snprintf(out->error, sizeof(out->error), "perf cannot open it: %s",
			 r == -ENOSPC ? "there are too many events" : strerror(-r));
		return -EINVAL;
	}

	ledger_set_start(&o->ledger, position, own_time_now(status), clock_now(CLOCK_BOOTTIME));
	*out = ledger_event(&o->ledger, position)->event;
	return 0;
}

static void set_booting(Own *o, bool booting, const PmuStatus *status)
{
	if (o->booting && !booting)
		own_cpus_end_boot_rate(o, status);

	o->booting = booting;
	pinned_set_rates(o);
}

/* So the collector counts as missed the hits that fell into a gap. Both figures must be of one sync. */
static void note_written(Own *o, uint32_t position)
{
	const LedgerEvent *event = ledger_event(&o->ledger, position);

	if (event->recipe.period != 1 || event->event.flags & PMU_EVENT_NS ||
	    own_is_pinned(o, position))
		return;

	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++) {
		LedgerCount *count = ledger_count(&o->ledger, position, cpu);

		count->written = count->value > count->lost ? count->value - count->lost : 0;
	}
}

int own_sync(Own *o, const PmuStatus *status)
{
	CLEANUP(buffer_clear) Buffer online = {};
	int r = ledger_size(&o->ledger) > 0 ? cpus_read_online(&online) : 0;

	set_booting(o, status->phase != PHASE_RUNTIME && status->time < MAX_BOOT_HZ_TIME, status);

	for (uint32_t i = 0; i < ledger_size(&o->ledger) && r == 0; i++) {
		/* Before its counter is read, so that the hits in a gap are shown as lost. */
		if (o->carriers[i] == CARRIER_UNDECIDED && !pinned_start(o, i) &&
		    o->carriers[i] == CARRIER_ONE_LINK)
			end_gaps(o, i);
		if (ledger_event(&o->ledger, i)->by_bpf && !o->counters[i])
			adopt_counter(o, i);
		if (ledger_event(&o->ledger, i)->by_bpf)
			r = read_counter(o, i);
	}
	r = r ?: pinned_read(o);
	if (r < 0)
		return r;

	own_cpus_sync(o, &online, status);
	for (uint32_t i = 0; i < ledger_size(&o->ledger); i++)
		note_written(o, i);

	o->synced = status->boottime;
	ledger_enter_phase(&o->ledger, status->phase, status->time);
	return 0;
}

void own_leave(Own *o)
{
	o->leaving = true;
	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++)
		if (o->cpus[cpu])
			pinned_renew_clocks(o, o->cpus[cpu]);
}

bool own_has_work(const Own *o)
{
	for (uint32_t i = 0; i < ledger_size(&o->ledger) && o->booting; i++)
		if (own_is_pinned(o, i) && ledger_event(&o->ledger, i)->recipe.boot_hz)
			return true;

	return false;
}

void own_save(Own *o)
{
	int r = ledger_size(&o->ledger) > 0 || o->options.monotonic ?
			ledger_save(&o->ledger, o->dir_fd) :
			0;

	if (r < 0 && r != o->save_error)
		log_warning_errno(r,
				  "Cannot write the ledger, so a restart would leave a longer gap");
	o->save_error = r;
	pinned_release(o);
}

int own_read_counts(Own *o, uint32_t position, PmuCount *counts)
{
	int r = o->counters[position] ? read_counter(o, position) : 0;

	for (uint32_t cpu = 0; cpu < own_n_cpus(o); cpu++) {
		const LedgerCount *count = ledger_count(&o->ledger, position, cpu);

		counts[cpu] = (PmuCount){ .value = count->value,
					  .written = count->written,
					  .lost = count->lost };
		memcpy(counts[cpu].phase_end, count->phase_end, sizeof(count->phase_end));
	}

	return r;
}
