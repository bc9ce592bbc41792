/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/collector.h"

#include "base/clock.h"
#include "base/log.h"
#include "collect/merge.h"
#include "collect/rescan.h"
#include "collect/sleeps.h"

#define BATCH_SIZE (64 << 10)
/* Releasing visits every ring. So within a drain, each so many of them put it off by a batch. */
#define RINGS_PER_BATCH 128
#define RESCAN_INTERVAL (2 * NSEC_PER_SEC)
#define COMMIT_RETRY_INTERVAL (5 * NSEC_PER_SEC)
#define REJECTED_FILE CHECKPOINT_FILE ".rejected"

static const char *load_error_text(int error)
{
	switch (error) {
	case -ESTALE:
		return "it is from another boot";
	case -EPROTONOSUPPORT:
		return "it was written by a newer pevd";
	case -EBADMSG:
		return "it is damaged";
	case -EFBIG:
		return "it is larger than pevd ever makes it";
	default:
		return strerror(-error);
	}
}

static int new_state(Collector *c)
{
	c->state = state_free(c->state);
	return state_new(c->sources->events, c->sources->n_events, c->sources->status.n_cpus,
			 &c->state);
}

static int load_state(Collector *c)
{
	int dir_fd = c->checkpoint.dir_fd;
	int r = new_state(c);

	if (r < 0)
		return r;

	r = checkpoint_load(&c->checkpoint, c->state);
	if (r == 0 || r == -ENOMEM)
		return r;

	if (r != -ENOENT) {
		log_warning(
			"Cannot use the checkpoint: %s. It is set aside as %s; the counts are whole, but the samples in it count as lost.",
			load_error_text(r), REJECTED_FILE);
		renameat(dir_fd, CHECKPOINT_FILE, dir_fd, REJECTED_FILE);
	}

	return new_state(c);
}

int collector_new(Sources *sources, int dir_fd, const uint8_t boot_id[16], Collector **out)
{
	CLEANUP(collector_freep) Collector *c = calloc(1, sizeof(*c));
	int r;

	if (!c)
		return log_error(-ENOMEM, "Out of memory.");

	c->sources = sources;
	own_records_init(&c->own);
	checkpoint_init(&c->checkpoint, dir_fd, boot_id);

	/* First, for having the rings is what makes this the checkpoint's only writer. */
	r = rings_new(sources->pmu, &sources->status, &c->rings);
	if (r == -EBUSY)
		return log_error(r, "The rings have another reader. Is pevd running already?");
	if (r < 0)
		return log_error_errno(r, "Cannot open the rings");

	r = load_state(c);
	if (r < 0)
		return log_error_errno(r, "Cannot set up the state");

	c->own.applied = c->state->sampled;
	*out = TAKE_PTR(c);
	return 0;
}

Collector *collector_free(Collector *c)
{
	if (!c)
		return NULL;

	checkpoint_clear(&c->checkpoint);
	state_free(c->state);
	off_cpu_free(c->off_cpu);
	own_records_clear(&c->own);
	rings_free(c->rings);
	buffer_clear(&c->batch);
	free(c);
	return NULL;
}

/* Without a checkpoint, carry on: the worst that follows is a counted loss at the next restart. */
static void store(Collector *c)
{
	int r;

	if (c->commit_error && c->sources->status.time < c->next_commit)
		return;

	r = checkpoint_commit(&c->checkpoint, c->state, &c->batch);
	if (r < 0 && r != c->commit_error)
		log_warning_errno(r,
				  "Cannot write the checkpoint, so a restart would lose samples");
	else if (r == 0 && c->commit_error)
		log_info("The checkpoint is being written again.");

	c->commit_error = r;
	c->next_commit = c->sources->status.time + COMMIT_RETRY_INTERVAL;
}

static void release_rings(Collector *c)
{
	Sampler *sampler = c->sources->own ? c->sources->own->pinned.sampler : NULL;

	for (uint32_t i = 0; i < c->rings->n; i++) {
		Ring *ring = &c->rings->rings[i];

		if (ring->control && ring_tail(ring) != c->state->positions[i])
			ring_set_tail(ring, c->state->positions[i]);
	}

	for (SamplerRing i = 0; i < N_SAMPLED_RINGS && sampler; i++)
		bpf_ring_set_tail(&sampler->rings[i],
				  sampled_start(&sampler->rings[i], &c->state->sampled[i]));

	if (c->off_cpu)
		bpf_ring_set_tail(off_cpu_ring(c->off_cpu), c->state->off_cpu.position);
}

/* Make the batch part of the state, and begin the next. The rings keep its records for now. */
static int apply(Collector *c)
{
	int r = c->batch.error;

	if (r == 0 && !batch_is_empty(&c->batch)) {
		r = state_apply(c->state, c->batch.data, c->batch.size);
		if (r == 0)
			store(c);
	}
	if (r < 0)
		return r;

	if (c->batch.capacity > 4 * BATCH_SIZE)
		buffer_clear(&c->batch);
	batch_begin(&c->batch, &c->sources->status);
	return 0;
}

static int commit(Collector *c)
{
	int r = apply(c);

	if (r == 0)
		release_rings(c);
	return r;
}

/* Map the rings that have appeared, and find out whether someone else has read from them. */
static int adopt_rings(Collector *c)
{
	int r = rings_map(c->rings);

	if (r < 0 && r != c->map_error)
		log_warning_errno(r, "Cannot map a CPU's ring, so its samples will be lost");
	c->map_error = r;

	batch_begin(&c->batch, &c->sources->status);
	for (uint32_t i = 0; i < c->rings->n; i++) {
		const Ring *ring = &c->rings->rings[i];
		uint64_t position = c->state->positions[i];

		if (ring->control && (position < ring_tail(ring) || position > ring_head(ring)))
			batch_put_note(&c->batch, NOTE_SEEK,
				       (Note){ .subject = i, .value = ring_tail(ring) });
	}

	return commit(c);
}

static int begin_merge(Collector *c, Merge *merge)
{
	int r = merge_begin(merge, c->rings, c->state->positions) ?: sources_update(c->sources);

	if (r == 0 && c->rings->n_mapped < c->sources->status.n_rings)
		r = adopt_rings(c)					      ?:
			    merge_begin(merge, c->rings, c->state->positions) ?:
			    sources_update(c->sources);
	if (r < 0)
		return r;

	merge_start(merge, c->sources->status.time);
	if (c->off_cpu)
		sleeps_read(off_cpu_ring(c->off_cpu), c->state->off_cpu.position,
			    &c->sources->status, &merge->queues[QUEUE_SLEEPS].items);
	if (c->sources->own)
		r = own_records_read(&c->own, c->sources, &merge->queues[QUEUE_OWN].items);
	return r ?: merge->queues[QUEUE_SLEEPS].items.error;
}

static void note_off_cpu_loss(Collector *c)
{
	const OffCpuTally *tally = &c->state->off_cpu;
	OffCpuTotals totals;

	if (c->off_cpu && off_cpu_totals(c->off_cpu, &totals) == 0 &&
	    tally->lost_earlier + totals.lost != tally->lost)
		batch_put_note(&c->batch, NOTE_OFF_CPU_LOST, (Note){ .value = totals.lost });
}

/* Until it has been noted as `done`, a loss stays new, also to the next process. */
static void note_side_band_loss(Collector *c, RingKind kind, bool done)
{
	uint64_t known = c->state->progress.side_band_lost[kind];
	uint64_t lost = c->sources->status.side_band_lost[kind];

	if (lost != known)
		batch_put_note(&c->batch, NOTE_SIDE_BAND_LOST,
			       (Note){ .subject = kind, .value = done ? lost : known });
}

static int add_user_stacks(Collector *c)
{
	if (!c->stacks || c->batch.error)
		return 0;

	return user_stacks_add(c->state, &c->batch, c->stacks->unwind, c->stacks->userdata);
}

static ssize_t take_records(Collector *c)
{
	CLEANUP(merge_clear) Merge merge = {};
	const PmuStatus *status = &c->sources->status;
	ssize_t bytes = 0;
	bool more = true;
	Suspends suspends;
	int r;

	if (c->stacks)
		c->stacks->begin(c->stacks->userdata);
	r = begin_merge(c, &merge);
	if (r < 0)
		return r;

	/*
	 * Nothing says when side band was lost, so take it to have been both before these records and
	 * after them: a module that is loaded among them may have gone unseen.
	 */
	batch_begin(&c->batch, status);
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		note_side_band_loss(c, kind, false);
	note_off_cpu_loss(c);
	suspend_log_read(c->sources->clocks.suspends, status, &suspends);

	for (uint32_t n = 1; more && r == 0; n++) {
		if (suspends.n > 0)
			batch_put_suspends(&c->batch, &suspends);
		more = merge_fill(&merge, &c->batch, BATCH_SIZE);
		bytes += (ssize_t)(c->batch.size - sizeof(BatchHeader));
		for (RingKind kind = 0; kind < N_RING_KINDS && !more; kind++)
			note_side_band_loss(c, kind, true);
		r = add_user_stacks(c);
		if (r == 0)
			r = more && n % (1 + c->rings->n / RINGS_PER_BATCH) != 0 ? apply(c) :
										   commit(c);
	}
	if (r < 0)
		return r;

	if (c->stacks)
		c->stacks->end(c->stacks->userdata);
	suspend_log_release(c->sources->clocks.suspends, status->time);
	return bytes;
}

static void put_tally(Collector *c, const PmuEvent *event, TallyField field, uint64_t value)
{
	batch_put_note(&c->batch, NOTE_TALLY, (Note){ event->id, field, value });
}

/*
 * What the kernel had written before a drain, and pevd does not have after it, was missed. Samples
 * written during the drain make that too few, so it is done again until there are none.
 */
static int count_missed(Collector *c)
{
	CLEANUP(freep) PmuCount *before = calloc(c->state->n_tallies + 1, sizeof(*before));
	ssize_t r = before ? sources_sync(c->sources) : -ENOMEM;
	bool exact = true;

	for (uint32_t i = 0; i < c->state->n_tallies && r == 0; i++)
		r = sources_read_counts(c->sources, c->state->tallies[i].event, &before[i]);

	r = r ?: take_records(c);
	if (r >= 0)
		r = sources_sync(c->sources);
	if (r < 0 || c->own.is_behind)
		return (int)r;

	for (uint32_t i = 0; i < c->state->n_tallies; i++) {
		const Tally *tally = &c->state->tallies[i];
		uint64_t samples = tally->fields[TALLY_SAMPLES];
		PmuCount after;

		r = sources_read_counts(c->sources, tally->event, &after);
		if (r < 0)
			return (int)r;

		exact &= after.written == before[i].written;
		if (before[i].written > samples + tally->fields[TALLY_MISSED])
			put_tally(c, tally->event, TALLY_MISSED, before[i].written - samples);
	}

	if (exact)
		batch_put_note(&c->batch, NOTE_SETTLED, (Note){});
	return commit(c);
}

static int rescan(Collector *c)
{
	CLEANUP(buffer_clear) Buffer found = {};
	const PmuStatus *status = &c->sources->status;
	int r;

	rescan_system(&found, status->time);
	r = found.error ?: sources_update(c->sources);
	if (r < 0)
		return r;

	c->next_rescan = status->time + RESCAN_INTERVAL;
	batch_put_note(&c->batch, NOTE_RESCAN, (Note){ .value = status->time });
	buffer_put(&c->batch, found.data, found.size);
	return commit(c);
}

ssize_t collector_drain(Collector *c)
{
	ssize_t bytes = take_records(c);
	int r = bytes < 0 ? (int)bytes : 0;

	if (r == 0 && c->state->progress.unsettled)
		r = count_missed(c);
	if (r == 0 && c->state->progress.blind_until == BLIND &&
	    c->sources->status.time >= c->next_rescan)
		r = rescan(c);

	return r < 0 ? r : bytes;
}

bool collector_has_work(const Collector *c)
{
	return c->state->progress.blind_until == BLIND || c->own.is_behind;
}

void collector_shed(Collector *c)
{
	memo_clear(&c->state->memo);
	buffer_clear(&c->batch);
}

int collector_set_tally(Collector *c, const PmuEvent *event, TallyField field, uint64_t value)
{
	batch_begin(&c->batch, &c->sources->status);
	put_tally(c, event, field, value);
	return commit(c);
}

int collector_note(Collector *c, NoteType type, Note note)
{
	batch_begin(&c->batch, &c->sources->status);
	batch_put_note(&c->batch, type, note);
	return commit(c);
}

int collector_start_off_cpu(Collector *c, OffCpu *source)
{
	const OffCpuTally *tally = &c->state->off_cpu;
	const BpfRing *ring = off_cpu_ring(source);
	OffCpuTotals totals;
	int r = off_cpu_totals(source, &totals) ?: sources_update(c->sources);

	c->off_cpu = source;
	if (r != 0)
		return r;

	batch_begin(&c->batch, &c->sources->status);
	if (totals.started != tally->started)
		batch_put_note(&c->batch, NOTE_OFF_CPU_START, (Note){ .value = totals.started });
	if (totals.started != tally->started || !bpf_ring_holds(ring, tally->position))
		batch_put_note(&c->batch, NOTE_OFF_CPU_SEEK,
			       (Note){ .value = bpf_ring_tail(ring) });
	return commit(c);
}

int collector_stop_off_cpu(Collector *c)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC),
		 until = MIN(now, off_cpu_expiry(c->off_cpu) ?: now);
	ssize_t r = off_cpu_flush(c->off_cpu);

	if (r < 0)
		log_warning_errno((int)r, "Cannot ask for the sleeps that have not ended");

	off_cpu_detach();
	r = take_records(c);
	if (r < 0)
		return (int)r;

	c->off_cpu = off_cpu_free(c->off_cpu);
	batch_put_note(&c->batch, NOTE_OFF_CPU_STOP,
		       (Note){ .value = until + clock_time_suspended() });
	r = commit(c);
	off_cpu_unpin();
	return (int)r;
}
