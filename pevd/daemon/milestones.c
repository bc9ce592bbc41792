/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/milestones.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "daemon/bus-options.h"
#include "daemon/hits.h"

#define FILE_NAME "milestones"
#define MAGIC "PEVDMIL1"
#define MAX_FILE_SIZE (64 << 20)
/* A first process that starts later than this after a boot would make one slice of all that time. */
#define MAX_FIRST_SLICE (10 * NSEC_PER_MINUTE)

typedef struct Header {
	char magic[8];
	sd_id128_t boot_id;
	uint64_t named_at, lacks_rtc;
} Header;

static uint64_t hits_until(const RareLog *log, uint64_t time)
{
	RareHit hit;

	for (Reader walk = rare_log_walk(log); rare_log_next(&walk, &hit);)
		if (hit.time >= time)
			return hit.sequence;

	return log->end;
}

/* As it was at the end of the milestone's phase, if that is over, and else as it is now. */
static int put_event(const Core *core, const Milestone *m, const PmuEvent *event, Buffer *out)
{
	const RareLog *log = &state_tally(core->collector->state, event->id)->log;
	bool is_past = m->phase < core->sources->status.phase;
	CLEANUP(buffer_clear) Buffer gaps = {};
	uint64_t unwatched = 0;
	PmuShares shares;
	PmuCount total;
	Share share;
	int r = sources_read_counts(core->sources, event, &total) ?:
			sources_read_shares(core->sources, event, &shares);

	if (r != 0)
		return r;

	/* Those of the kernel's events are only in the samples, and the event's flags tell of them. */
	if (sources_own_event(core->sources, event))
		unwatched = sources_read_gaps(core->sources, event, &gaps).time;

	share = is_past ? shares.phase_end[m->phase] : shares.now;
	buffer_put(out,
		   &(MilestoneEvent){
			   .count = is_past ? total.phase_end[m->phase] : total.value,
			   .lost = collector_lost(core->collector, event, &total),
			   .unwatched =
				   unwatched + share.enabled - MIN(share.running, share.enabled),
			   .hits = is_past ? hits_until(log, m->time) : log->end,
			   .since = sources_since(core->sources, event),
			   .until = UINT64_MAX,
		   },
		   sizeof(MilestoneEvent));

	for (const PmuCount *c = core->sources->counts; c < core->sources->counts + m->n_cpus; c++)
		buffer_put_u64(out, is_past ? c->phase_end[m->phase] : c->value);
	return out->error;
}

static int put_milestone(const Core *core, Milestone m, Buffer *out)
{
	const OffCpuTally *off_cpu = &core->collector->state->off_cpu;
	uint32_t n_cpus = core->sources->status.n_cpus;
	const PmuEvent *event;
	int r = 0;

	m.n_events = 1 + core->collector->state->n_tallies;
	m.n_cpus = n_cpus <= HISTORY_MAX_COUNTED_CPUS ? n_cpus : 0;
	buffer_put(out, &m, sizeof(m));

	buffer_put(out,
		   &(MilestoneEvent){ .lost = off_cpu->lost,
				      .since = off_cpu->started,
				      .until = off_cpu->since ? off_cpu->until ?: UINT64_MAX : 0 },
		   sizeof(MilestoneEvent));
	for (uint32_t cpu = 0; cpu < m.n_cpus; cpu++)
		buffer_put_u64(out, 0);

	for (uint32_t i = 0; r == 0 && (event = core_event(core, i)); i++)
		r = put_event(core, &m, event, out);
	return r ?: out->error;
}

static Milestone present(const Milestones *m, MilestoneKind kind)
{
	const PmuStatus *status = &m->core->sources->status;

	return (Milestone){
		.time = status->boottime,
		.offset = m->offset,
		.kind = kind,
		.phase = status->phase,
		.next_phase = status->phase,
		.next_minute = profile_minute(status->boottime),
	};
}

/* Takes note of those that are whole. */
static void take_in(Milestones *m, Reader in)
{
	size_t left = in.left;

	for (const Milestone *next; (next = milestone_next(&in)); left = in.left) {
		if (m->n++ == 0)
			m->first = *next;
		if (next->kind != MILESTONE_CLOCK)
			m->last = *next;
		m->offset = next->offset;
		m->size += left - in.left;
	}
}

/* What a failed write leaves at the end is written over by the next. */
static int append(Milestones *m, const Buffer *bytes)
{
	CLEANUP(closep) int fd = openat(m->core->dir_fd, FILE_NAME, O_WRONLY | O_CLOEXEC);
	int r;

	if (bytes->error || m->size + bytes->size > MAX_FILE_SIZE)
		return bytes->error ?: -EFBIG;
	if (fd < 0 || ftruncate(fd, (off_t)m->size) < 0 || lseek(fd, 0, SEEK_END) < 0)
		return negative_errno();

	r = file_write_fd(fd, bytes->data, bytes->size);
	if (r == 0)
		take_in(m, reader_of(bytes->data, bytes->size));
	return r;
}

static int replace(Milestones *m, uint64_t named_at, Reader milestones)
{
	/* The core's is an O_PATH descriptor, which cannot be synced. */
	CLEANUP(closep)
	int dir_fd = openat(m->core->dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	Header header = { .boot_id = m->core->boot_id, named_at, m->lacks_rtc };
	CLEANUP(buffer_clear) Buffer file = {};
	int r = dir_fd < 0 ? negative_errno() : 0;

	memcpy(header.magic, MAGIC, sizeof(header.magic));
	buffer_put(&file, &header, sizeof(header));
	buffer_put(&file, milestones.data, milestones.left);
	r = r ?: file.error ?: file_replace_at(dir_fd, FILE_NAME, file.data, file.size);
	if (r < 0)
		return r;

	m->named_at = named_at;
	m->n = 0;
	m->size = sizeof(header);
	take_in(m, milestones);
	return 0;
}

/* `milestones` lies in `file`. Returns -ESTALE if that is of no use. */
static int load(const Core *core, Buffer *file, Header *header, Reader *milestones)
{
	int r = file_read_at_most(core->dir_fd, FILE_NAME, MAX_FILE_SIZE, file);

	*milestones = reader_of(file->data, file->size);
	reader_get(milestones, header, sizeof(*header));
	if (r < 0)
		return r;

	return memcmp(header->magic, MAGIC, sizeof(header->magic)) == 0 &&
			       sd_id128_equal(header->boot_id, core->boot_id) ?
		       0 :
		       -ESTALE;
}

/* NTP sets the RTC too, so only the boot's first pevd can tell. A day allows for one in local time. */
static bool lacks_rtc(void)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int64_t seconds = file_read(AT_FDCWD, "/sys/class/rtc/rtc0/since_epoch", &text) == 0 ?
				  strtoll((const char *)text.data, NULL, 10) :
				  0;

	return seconds < HISTORY_EARLIEST / (int64_t)NSEC_PER_SEC ||
	       seconds < (int64_t)(clock_now(CLOCK_REALTIME) / NSEC_PER_SEC) - 86400;
}

int milestones_begin(Milestones *m, Core *core, int64_t offset)
{
	const Sources *sources = core->sources;
	CLEANUP(buffer_clear) Buffer bytes = {};
	Milestone first;
	int r = 0;

	*m = (Milestones){ .core = core, .offset = offset, .lacks_rtc = lacks_rtc() };
	first = present(m, MILESTONE_SLICE);
	if (first.phase == PHASE_RUNTIME &&
	    first.time > sources->clocks.phase_end[PHASE_USERSPACE].boottime + MAX_FIRST_SLICE) {
		r = put_milestone(m->core, first, &bytes);
	} else {
		first = (Milestone){ .offset = m->offset };
		if (m->core->mode == MODE_STOCK)
			first.time = sources->status.start + clock_time_suspended();
		buffer_put(&bytes, &first, sizeof(first));
	}

	return r ?: bytes.error ?: replace(m, 0, reader_of(bytes.data, bytes.size));
}

void milestones_resume(Milestones *m, Core *core)
{
	CLEANUP(buffer_clear) Buffer file = {};
	uint64_t now = clock_now(CLOCK_BOOTTIME);
	Reader milestones;
	Header header;

	*m = (Milestones){ .core = core, .size = sizeof(header) };
	if (load(core, &file, &header, &milestones) == 0) {
		m->lacks_rtc = header.lacks_rtc;
		m->named_at = MIN(header.named_at, now);
		take_in(m, milestones);
	}
	if (m->first.kind == MILESTONE_CLOCK || m->first.time > m->last.time || m->last.time > now)
		*m = (Milestones){ .core = core };
}

void milestones_remove(const Core *core)
{
	(void)unlinkat(core->dir_fd, FILE_NAME, 0);
}

int milestones_add_phases(Milestones *m)
{
	const Sources *sources = m->core->sources;
	CLEANUP(buffer_clear) Buffer bytes = {};
	int r = 0;

	for (Phase phase = m->last.next_phase; phase < sources->status.phase && r == 0; phase++) {
		Milestone end = { .offset = m->offset, .phase = phase, .next_phase = phase + 1 };

		end.time = MAX(sources->clocks.phase_end[phase].boottime, m->last.time);
		r = put_milestone(m->core, end, &bytes);
	}

	return r ?: bytes.size > 0 ? append(m, &bytes) : 0;
}

int milestones_add_minute(Milestones *m, uint64_t slept)
{
	Milestone now = present(m, MILESTONE_SLICE);
	CLEANUP(buffer_clear) Buffer bytes = {};
	Milestone *asleep;
	size_t size;
	int r;

	if (now.time <= m->last.time + slept || now.next_minute <= m->last.next_minute)
		return 0;

	r = put_milestone(m->core, now, &bytes);
	if (r < 0 || slept == 0)
		return r ?: append(m, &bytes);

	/* Nothing is counted in a suspend, so it has the same counts at both ends. */
	size = bytes.size;
	asleep = buffer_extend(&bytes, size);
	if (!asleep)
		return -ENOMEM;

	memcpy(asleep, bytes.data, size);
	asleep->kind = MILESTONE_RESUME;
	((Milestone *)bytes.data)->time -= slept;
	return append(m, &bytes);
}

int milestones_add_clock(Milestones *m, int64_t offset)
{
	Milestone step = present(m, MILESTONE_CLOCK);
	CLEANUP(buffer_clear) Buffer bytes = {};

	step.offset = offset;
	buffer_put(&bytes, &step, sizeof(step));
	return append(m, &bytes);
}

static void put_hits(const Milestones *m, Announcer *announcer, const PmuEvent *event,
		     uint64_t first, Buffer *out)
{
	Reader walk = rare_log_walk(&state_tally(m->core->collector->state, event->id)->log);
	CLEANUP(buffer_clear) Buffer hits = {};
	RareHit hit;

	while (!(event->flags & PMU_EVENT_WITHHELD) && rare_log_next(&walk, &hit))
		if (hit.sequence >= first) {
			buffer_put_u64(&hits, hit.sequence);
			hits_put(announcer_decoder(announcer, event), &hit, &hits);
		}

	buffer_put_blob(out, hits.data, hits.size);
	out->error = out->error ?: hits.error;
}

/* NULL is off_cpu. */
static void put_description(const PmuEvent *event, Buffer *out)
{
	Query query = options_query_of(event);

	query_encode(&query, out);
	buffer_put_string(out, event ? event->definition : "");
	buffer_put_u64(
		out, (query.counts_ns ? HISTORY_EVENT_NS : 0) |
			     (query.is_tracepoint ? HISTORY_EVENT_TRACEPOINT : 0) |
			     (event && event->flags & PMU_EVENT_NOHZ ? HISTORY_EVENT_NOHZ : 0) |
			     (!event || event->sample_type ? HISTORY_EVENT_SAMPLED : 0) |
			     (event && pmu_event_is_recorded(event) ? HISTORY_EVENT_RECORDED : 0));
}

void milestones_put_request(const Milestones *m, Announcer *announcer, size_t budget, bool is_open,
			    Buffer *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	Milestone now = present(m, MILESTONE_OPEN);
	const Milestone *first;
	const PmuEvent *event;
	Reader milestones;
	Header header;
	int r = load(m->core, &file, &header, &milestones);

	now.next_minute = UINT32_MAX;
	file.size = MIN(file.size, m->size);
	if (r == 0 && is_open)
		r = put_milestone(m->core, now, &file);
	if (r != 0) {
		out->error = out->error ?: r;
		return;
	}

	milestones = reader_of(file.data + sizeof(header), file.size - sizeof(header));
	buffer_put_string(out, SD_ID128_TO_STRING(m->core->boot_id));
	buffer_put_u64(out, budget);
	buffer_put_u64(out, m->lacks_rtc);
	buffer_put_blob(out, milestones.data, milestones.left);

	put_description(NULL, out);
	buffer_put_blob(out, NULL, 0);
	first = milestone_next(&milestones);
	for (uint32_t i = 0; first && (event = core_event(m->core, i)); i++) {
		const MilestoneEvent *then = milestone_event(first, i + 1);
		uint64_t end = m->core->collector->state->tallies[i].log.end;

		put_description(event, out);
		put_hits(m, announcer, event, then && then->hits <= end ? then->hits : 0, out);
	}
}

int milestones_drop(Milestones *m, uint64_t time)
{
	CLEANUP(buffer_clear) Buffer file = {};
	Reader rest;
	Header header;
	int r = load(m->core, &file, &header, &rest);

	for (Reader next = rest; r == 0; rest = next) {
		const Milestone *one = milestone_next(&next);

		if (!one)
			return -ESTALE;
		if (one->kind != MILESTONE_CLOCK && one->time >= time)
			return replace(m, clock_now(CLOCK_BOOTTIME), rest);
	}

	return r;
}
