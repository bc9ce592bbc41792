/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/perf-cpu.h"

#include <sched.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "kernel/record.h"

/* A few records wake an idle daemon; a busy one does not listen. */
#define SAMPLES_WATERMARK 2048
/* Longer than pevd waits after failed starts, and than boot_hz lasts. */
#define CLOCK_LIMIT (300 * NSEC_PER_SEC)
/* A clock that stands still goes on at its CPU's next tick, which a busy hypervisor can delay. */
#define MAX_STANDSTILL_MS 1000

static int open_event(uint32_t cpu, const PerfOptions *options, struct perf_event_attr attr,
		      PerfEvent *out)
{
	long fd;

	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_LOST;
	attr.use_clockid = options->monotonic;
	attr.clockid = options->monotonic ? CLOCK_MONOTONIC : 0;
	attr.sample_id_all = true;
	/* This makes the end of a record that is no sample a RecordId. */
	attr.sample_type |= PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	if (options->quirks.legacy_cgroups)
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;

	fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0 && errno == EINVAL && attr.sample_type & PERF_SAMPLE_CGROUP) {
		/* A kernel without CONFIG_CGROUP_PERF. */
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
		fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	}
	if (fd < 0)
		return negative_errno();

	*out = (PerfEvent){ .fd = (int)fd, .sample_type = attr.sample_type };
	return ioctl(out->fd, PERF_EVENT_IOC_ID, &out->identifier) < 0 ? negative_errno() : 0;
}

static int open_ring(PerfCpu *c, const PerfOptions *options, RingKind kind)
{
	bool tasks = kind == RING_SAMPLES, rest = tasks && options->side_band;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.pinned = !tasks,
		.watermark = true,
		.wakeup_watermark = tasks ? SAMPLES_WATERMARK : 1,
		.comm = tasks,
		.comm_exec = tasks,
		.task = tasks,
		.mmap = rest,
		.mmap2 = rest,
		.build_id = rest && !options->quirks.avoid_build_ids,
		.ksymbol = rest,
		.cgroup = rest && !options->quirks.legacy_cgroups,
	};
	int r = open_event(c->cpu, options, attr, &c->anchors[kind]), fd = c->anchors[kind].fd;
	uint8_t *p;

	if (r < 0)
		return r;

	p = mmap(NULL, getpagesize() + options->ring_size[kind], PROT_READ | PROT_WRITE, MAP_SHARED,
		 fd, 0);
	if (p == MAP_FAILED)
		return negative_errno();

	c->rings[kind] = (Ring){ (struct perf_event_mmap_page *)p, p + getpagesize(),
				 options->ring_size[kind] };
	if (epoll_ctl(options->poll_fds[kind], EPOLL_CTL_ADD, fd,
		      &(struct epoll_event){ .events = EPOLLIN }) < 0)
		return negative_errno();
	return 0;
}

int perf_cpu_new(uint32_t cpu, const PerfOptions *options, uint64_t now, PerfCpu **out)
{
	CLEANUP(perf_cpu_freep) PerfCpu *c = malloc(sizeof(*c));
	int r;

	if (!c)
		return -ENOMEM;

	*c = (PerfCpu){ .cpu = cpu, .opened = now, .anchors = { { .fd = -1 }, { .fd = -1 } } };
	for (size_t i = 0; i < ELEMENTSOF(c->events); i++)
		c->events[i].fd = -1;

	r = open_ring(c, options, RING_SAMPLES) ?: open_ring(c, options, RING_RARE);
	if (r < 0)
		return r;

	*out = TAKE_PTR(c);
	return 0;
}

PerfCpu *perf_cpu_free(PerfCpu *c)
{
	if (!c)
		return NULL;

	for (size_t i = 0; i < ELEMENTSOF(c->events); i++)
		closep(&c->events[i].fd);

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		if (c->rings[kind].control)
			munmap(c->rings[kind].control, getpagesize() + c->rings[kind].size);
		closep(&c->anchors[kind].fd);
	}

	free(c);
	return NULL;
}

int perf_cpu_open(PerfCpu *c, const PerfOptions *options, uint32_t position,
		  const LedgerEvent *event, bool booting)
{
	RingKind kind = event->event.flags & PMU_EVENT_RARE ? RING_RARE : RING_SAMPLES;
	PerfEvent *opened = &c->events[position];
	struct perf_event_attr attr;
	int r = recipe_attr(&event->recipe, &event->event, booting, &attr);

	/* Until it has a ring, its samples would go nowhere and not count as lost. */
	attr.disabled = true;
	if (r == 0)
		r = open_event(c->cpu, options, attr, opened);
	if (r == 0 && event->event.sample_type &&
	    ioctl(opened->fd, PERF_EVENT_IOC_SET_OUTPUT, c->anchors[kind].fd) < 0)
		r = negative_errno();
	if (r == 0 && ioctl(opened->fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		r = negative_errno();

	if (r < 0) {
		closep(&opened->fd);
		opened->fd = -1;
	}
	opened->is_timed = recipe_is_clock(&event->recipe) && !attr.exclude_idle;
	return r;
}

/* The sampler's program decides which hits are samples, and what they hold. */
static int attr_for_link(const LedgerEvent *event, bool booting, struct perf_event_attr *out)
{
	int r = recipe_attr(&event->recipe, &event->event, booting, out);

	out->disabled = true;
	out->sample_type &= PERF_SAMPLE_ADDR;
	if (!recipe_is_clock(&event->recipe)) {
		out->freq = false;
		out->sample_period = 1;
	}

	return r;
}

int perf_cpu_link(PerfCpu *c, const PerfOptions *options, Sampler *sampler, uint32_t position,
		  const LedgerEvent *event, bool booting, bool limited)
{
	bool is_clock = recipe_is_clock(&event->recipe);
	PerfEvent fresh = { .fd = -1 }, *old = &c->events[position];
	struct perf_event_attr attr;
	int r = attr_for_link(event, booting, &attr);

	/* The limit is a number of overflows, and it takes the idle task's to make that a time. */
	attr.exclude_idle &= !limited;

	r = r ?: open_event(c->cpu, options, attr, &fresh);
	r = r	  ?:
		    sampler_attach(sampler, position, c->cpu, fresh.fd,
				   is_clock && !attr.exclude_idle);
	if (r == 0 &&
	    ioctl(fresh.fd, limited ? PERF_EVENT_IOC_REFRESH : PERF_EVENT_IOC_ENABLE,
		  (unsigned long)(limited ? CLOCK_LIMIT / attr.sample_period + 1 : 0)) < 0)
		r = negative_errno();
	if (r < 0 && fresh.fd >= 0)
		close(TAKE_FD(fresh.fd));

	closep(&old->fd);
	*old = fresh;
	old->is_limited = limited;
	return r;
}

int perf_link_tracepoint(const PerfOptions *options, Sampler *sampler, uint32_t position,
			 const LedgerEvent *event)
{
	PerfEvent opened = { .fd = -1 };
	struct perf_event_attr attr;
	int r = attr_for_link(event, false, &attr);

	/* It is never enabled, for the program runs as long as it exists. */
	r = r ?: open_event(sched_getcpu(), options, attr, &opened);
	r = r ?: sampler_attach(sampler, position, SAMPLER_ALL_CPUS, opened.fd, false);
	closep(&opened.fd);
	return r;
}

int perf_cpu_find(const PerfCpu *c, const Ledger *ledger, uint64_t identifier)
{
	for (uint32_t position = 0; position < ledger_size(ledger); position++)
		if (c->events[position].fd >= 0 && c->events[position].identifier == identifier)
			return (int)position;

	return -ENOENT;
}

static int read_totals(const PerfEvent *event, PerfReading *out)
{
	ssize_t n = read(event->fd, out, sizeof(*out));

	return n < 0 ? negative_errno() : n == sizeof(*out) ? 0 : -EIO;
}

int perf_event_read(PerfEvent *event, PerfReading *rise)
{
	PerfReading now;
	int r = read_totals(event, &now);

	*rise = (PerfReading){};
	if (r < 0)
		return r;

	rise->value = now.value - event->last.value;
	rise->lost = now.lost - event->last.lost;
	event->last = now;
	return 0;
}

static uint64_t time_enabled(const PerfEvent *event)
{
	PerfReading now;

	return read_totals(event, &now) == 0 ? now.time_enabled : 0;
}

/* Returns once a new event on the CPU has seen time pass, and at once if the CPU is offline. */
static void await_clock(uint32_t cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
	PerfEvent fresh = { .fd = -1 };

	if (open_event(cpu, &(PerfOptions){}, attr, &fresh) == 0)
		for (int ms = 0; ms < MAX_STANDSTILL_MS && time_enabled(&fresh) == 0; ms++)
			usleep(1000);
	closep(&fresh.fd);
}

/*
 * The only sign of it is that the event's time stands still, even once the CPU is back. A coarse or
 * unstable clock also stands still on a CPU that runs, but then it does so for every event.
 */
uint64_t perf_cpu_stopped_at(const PerfCpu *c)
{
	const PerfEvent *anchor = &c->anchors[RING_SAMPLES];
	uint64_t before = time_enabled(anchor);

	if (time_enabled(anchor) != before)
		return 0;

	await_clock(c->cpu);
	return time_enabled(anchor) != before ? 0 : c->opened + before;
}

/* What follows the identifier in a clock's sample. */
typedef struct ClockSample {
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time, period;
} ClockSample;

/* Returns false for the idle task's. */
static bool weigh_by_time(PerfEvent *event, ClockSample *sample)
{
	if (event->last_sample != 0 && sample->time > event->last_sample)
		sample->period = sample->time - event->last_sample;
	event->last_sample = sample->time;

	return sample->tid != 0;
}

static void put_sample(PerfCpu *c, const Ledger *ledger, struct perf_event_header header,
		       Reader body, Buffer *out)
{
	int position = perf_cpu_find(c, ledger, reader_u64(&body));
	uint64_t type;
	size_t fixed, added;
	const void *start;
	ClockSample clock;

	if (position < 0)
		return;

	type = c->events[position].sample_type;
	/* Up to the period, which is added here if it is not there. */
	fixed = sizeof(uint64_t) *
		(3 + !!(type & PERF_SAMPLE_ADDR) + !!(type & PERF_SAMPLE_PERIOD));
	added = sizeof(uint64_t) * (!(type & PERF_SAMPLE_PERIOD) + !(type & PERF_SAMPLE_CGROUP)) +
		PMU_COMM_SIZE;
	if (body.left < fixed || header.size + added > UINT16_MAX)
		return;

	start = reader_take(&body, fixed);
	if (c->events[position].is_timed) {
		start = memcpy(&clock, start, sizeof(clock));
		if (!weigh_by_time(&c->events[position], &clock))
			return;
	}

	header.size += added;
	buffer_put_u64(out, c->cpu);
	buffer_put(out, &header, sizeof(header));
	buffer_put_u64(out, ledger_event(ledger, position)->event.id);
	buffer_put(out, start, fixed);
	if (!(type & PERF_SAMPLE_PERIOD))
		buffer_put_u64(out, ledger_event(ledger, position)->recipe.period);
	buffer_put(out, body.data, body.left);
	if (!(type & PERF_SAMPLE_CGROUP))
		buffer_put_u64(out, NO_CGROUP);
	buffer_put(out, (char[PMU_COMM_SIZE]){}, PMU_COMM_SIZE);
}

static void take_ring(PerfCpu *c, Ring *ring, const Ledger *ledger, uint64_t until, Buffer *out)
{
	uint64_t record[(UINT16_MAX + 1) / sizeof(uint64_t)];
	uint64_t position = ring_tail(ring), head = ring_head(ring);
	struct perf_event_header header;

	for (; position < head; position += header.size) {
		ring_copy(ring, position, &header, sizeof(header));
		if (record_time_offset(&header) == 0 || header.size > head - position) {
			position = head;
			break;
		}

		ring_copy(ring, position, record, header.size);
		if (record[record_time_offset(&header) / sizeof(*record)] > until)
			break;

		if (header.type == PERF_RECORD_LOST || header.type == PERF_RECORD_UNTHROTTLE)
			for (size_t i = 0; i < ledger_size(ledger); i++)
				c->events[i].last_sample = 0;

		if (header.type == PERF_RECORD_SAMPLE) {
			put_sample(c, ledger, header,
				   reader_of(record + 1, header.size - sizeof(header)), out);
		} else {
			buffer_put_u64(out, c->cpu);
			buffer_put(out, record, header.size);
		}
	}

	ring_set_tail(ring, position);
}

void perf_cpu_take(PerfCpu *c, const Ledger *ledger, uint64_t until, Buffer *out)
{
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		take_ring(c, &c->rings[kind], ledger, until, out);
}
