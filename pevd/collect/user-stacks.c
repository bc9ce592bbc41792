/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/user-stacks.h"

#include "base/text.h"
#include "collect/lookahead.h"
#include "collect/rescan.h"
#include "collect/user-chain.h"

/* A batch has some 500 stacks, and a process up to PROCESS_MAX_REGIONS. Past this the rest are cut. */
#define MAX_REGIONS_SIZE (8 << 20)
/* Past this, processes that are unknown wait for a later batch. */
#define MAX_SCANS_SIZE (1 << 20)

/* An item that has a user stack, or that can change an address space. */
typedef struct Step {
	const BatchItem *item;
	UserChain chain; /* without frames for the second kind */
	uint32_t scanned, scanned_end; /* the items that go before it, in `scans` */
	StackKind if_whole;
	bool is_asked, is_blind;
} Step;

typedef struct Pass {
	Ingest in;
	Lookahead lookahead;
	Buffer steps, scans, regions, jobs, results;
	size_t n_stacks;
} Pass;

static void pass_clear(Pass *p)
{
	lookahead_clear(&p->lookahead);
	buffer_clear(&p->steps);
	buffer_clear(&p->scans);
	buffer_clear(&p->regions);
	buffer_clear(&p->jobs);
	buffer_clear(&p->results);
}

static Step *first_step(const Pass *p)
{
	return (Step *)p->steps.data;
}

static Step *end_of_steps(const Pass *p)
{
	return (Step *)(p->steps.data + p->steps.size);
}

static const Ingest *look_at(Pass *p, const BatchItem *item)
{
	p->in.item = *item;
	p->in.body = batch_body(item);
	return &p->in;
}

static int find_steps(Pass *p, const Buffer *batch)
{
	memcpy(&p->in.batch, batch->data, sizeof(p->in.batch));

	for (size_t at = sizeof(BatchHeader); at < batch->size;) {
		const BatchItem *item = (const BatchItem *)(batch->data + at);
		Step step = { .item = item };

		at += batch_item_size(item);
		look_at(p, item);
		if (item->header.type == NOTE_SUSPENDS)
			(void)ingest_suspends(&p->in);
		else if (user_chain_of(&p->in, &step.chain) || lookahead_heeds(item))
			buffer_put(&p->steps, &step, sizeof(step));
		p->n_stacks += step.chain.job.n_chain > 0;
	}

	return p->steps.error;
}

/* Backwards, so that a process is known to be wanted by the time that its parent is met. */
static int want_processes(Pass *p)
{
	int r = 0;

	for (const Step *step = end_of_steps(p); step > first_step(p) && r == 0;) {
		TaskRecord task;

		if ((--step)->chain.job.n_chain > 0)
			r = lookahead_want(&p->lookahead, step->chain.job.pid) ?:
				    step->chain.place ? lookahead_want(&p->lookahead, 1) :
							0;
		else if (step->item->header.type == PERF_RECORD_FORK &&
			 record_parse(batch_body(step->item), &task, sizeof(task), NULL, NULL) ==
				 0 &&
			 lookahead_wants(&p->lookahead, task.pid))
			r = lookahead_want(&p->lookahead, task.parent_pid);
	}

	return r;
}

/* While nothing recorded its mappings. If it lives, it may well have the same ones still. */
static int scan_process(Pass *p, Step *step)
{
	uint32_t pid = step->chain.job.pid;
	int r = 0;

	step->scanned = p->scans.size;
	if (!rescan_process(&p->scans, pid, step->chain.time))
		return processes_reset(&p->lookahead.processes, pid, 1);

	step->scanned_end = p->scans.size;
	for (size_t at = step->scanned; at < p->scans.size && !p->scans.error && r == 0;) {
		const BatchItem *item = (const BatchItem *)(p->scans.data + at);

		at += batch_item_size(item);
		if (lookahead_heeds(item))
			r = lookahead_follow(&p->lookahead, look_at(p, item));
	}

	return r ?: p->scans.error;
}

static bool contradicts_place(const Space *space, const UserChain *chain)
{
	const Region *region = space ? space_find(space, chain->frames[0]) : NULL;

	return !region || chain->frames[0] - region->start + region->offset != chain->place->offset;
}

/*
 * The place shows where one file was mapped. That is enough for a stack that stays within it, as the
 * loader's do, and a brief program spends half of its time there.
 */
static int put_place(Pass *p, const UserChain *chain, UnwindJob *job)
{
	uint64_t start = chain->frames[0] - chain->place->offset;
	char hex[2 * BUILD_ID_MAX + 1];
	int file;

	text_hex(hex, chain->place->build_id, sizeof(chain->place->build_id));
	file = lookahead_add_file(&p->lookahead, hex, hex);
	if (file < 0)
		return file;

	job->first_region = p->regions.size / sizeof(Region);
	job->n_regions = 1;
	buffer_put(&p->regions, &(Region){ start, start + UINT32_MAX, 0, file, true },
		   sizeof(Region));
	return 0;
}

/* Until its exec, a child of systemd has that one's mappings. Each unit's setup is done in that time. */
static int find_other_space(Pass *p, Step *step, UnwindJob *job, Space **space)
{
	int r = lookahead_find(&p->lookahead, 1, space);

	if (r < 0)
		return r;
	if (!contradicts_place(*space, &step->chain)) {
		step->if_whole = STACK_WHOLE_IN_INIT;
		return 0;
	}

	*space = NULL;
	step->if_whole = STACK_WHOLE_IN_PLACE;
	return put_place(p, &step->chain, job);
}

static int put_job(Pass *p, Step *step)
{
	UnwindJob job = step->chain.job;
	Space *space;
	int r = lookahead_find(&p->lookahead, job.pid, &space);

	if (r == 0 && !space && p->lookahead.blind_until == BLIND && job.key != 0 &&
	    p->scans.size < MAX_SCANS_SIZE)
		r = scan_process(p, step) ?: lookahead_find(&p->lookahead, job.pid, &space);
	if (r < 0)
		return r;

	step->is_blind = step->chain.time < p->lookahead.blind_until;
	step->if_whole = STACK_WHOLE;
	if (step->is_blind && job.key != 0 && step->chain.place &&
	    contradicts_place(space, &step->chain))
		r = find_other_space(p, step, &job, &space);
	if (r < 0)
		return r;

	/* Its version is 0 after each change, and otherwise says where its regions are. */
	if (space && space->version == 0 && p->regions.size < MAX_REGIONS_SIZE) {
		space->version = p->regions.size / sizeof(Region) + 1;
		buffer_put(&p->regions, space->regions.data, space->regions.size);
	}
	if (space && space->version != 0) {
		job.first_region = space->version - 1;
		job.n_regions = space_size(space);
	}

	/* Even without regions, a sleep's end frees its copy. */
	step->is_asked = job.n_regions > 0 || job.source == COPIES_SLEEPS;
	if (step->is_asked) {
		buffer_put(&p->jobs, &job, sizeof(job));
		buffer_put(&p->jobs, step->chain.frames, job.n_chain * sizeof(uint64_t));
	}

	return p->regions.error ?: p->jobs.error;
}

static int put_jobs(Pass *p)
{
	int r = 0;

	for (Step *step = first_step(p); step < end_of_steps(p) && r == 0; step++)
		r = step->chain.job.n_chain > 0 ?
			    put_job(p, step) :
			    lookahead_follow(&p->lookahead, look_at(p, step->item));

	return r;
}

/* Whether there is a result for each job, and nothing else. */
static bool results_fit(const Pass *p)
{
	Reader results = reader_of(p->results.data, p->results.size);

	for (const Step *step = first_step(p); step < end_of_steps(p); step++) {
		UnwindResult result;

		if (!step->is_asked)
			continue;

		reader_get(&results, &result, sizeof(result));
		if (result.n_callers > UNWIND_MAX_CALLERS ||
		    !reader_take(&results, result.n_callers * sizeof(uint64_t)))
			return false;
	}

	return results.left == 0;
}

static void put_note(const Step *step, Reader *results, Buffer *out)
{
	struct {
		UserStackNote note;
		uint64_t frames[1 + UNWIND_MAX_CALLERS];
	} item;
	UnwindResult result = {};
	const void *callers;

	if (step->is_asked)
		reader_get(results, &result, sizeof(result));
	callers = reader_take(results, result.n_callers * sizeof(uint64_t));

	/* Mappings that may be wrong are borne out only by a walk that gets all the way. */
	if (!callers || (step->is_blind && (!result.is_whole || result.n_callers == 0)))
		result = (UnwindResult){};

	item.note = (UserStackNote){ 1 + result.n_callers,
				     result.is_whole ? step->if_whole : STACK_CUT };
	item.frames[0] = step->chain.frames[0];
	if (result.n_callers > 0)
		memcpy(item.frames + 1, callers, result.n_callers * sizeof(uint64_t));
	batch_put(out, NOTE_USER_STACK, &item,
		  sizeof(item.note) + item.note.n_frames * sizeof(uint64_t), "", 0);
}

static int rewrite(const Pass *p, Buffer *batch)
{
	Reader results = reader_of(p->results.data, p->results.size);
	const uint8_t *done = batch->data;
	Buffer out = {};

	/* All at once, since growing by steps would copy it several times. */
	(void)buffer_grow(&out, batch->size + p->scans.size + p->results.size +
					p->n_stacks * 8 * sizeof(uint64_t));

	for (const Step *step = first_step(p); step < end_of_steps(p); step++) {
		if (step->chain.job.n_chain == 0)
			continue;

		memset(step->chain.frames + 1, 0, (step->chain.job.n_chain - 1) * sizeof(uint64_t));
		buffer_put(&out, done, (const uint8_t *)step->item - done);
		done = (const uint8_t *)step->item;

		if (step->scanned_end > step->scanned)
			buffer_put(&out, p->scans.data + step->scanned,
				   step->scanned_end - step->scanned);
		put_note(step, &results, &out);
	}

	buffer_put(&out, done, batch->data + batch->size - done);
	buffer_clear(batch);
	*batch = out;
	return out.error;
}

int user_stacks_add(const State *state, Buffer *batch, UnwindCall call, void *userdata)
{
	/* Nothing that takes this changes the state. */
	CLEANUP(pass_clear) Pass p = { .in.state = (State *)state };
	int r;

	lookahead_init(&p.lookahead, state);
	r = find_steps(&p, batch);
	if (r < 0 || p.n_stacks == 0)
		return r;

	r = want_processes(&p) ?: put_jobs(&p);
	if (r < 0)
		return r;

	if (p.jobs.size > 0 &&
	    (call(userdata, &(UnwindQuestion){ &p.regions, &p.jobs, &p.lookahead.files },
		  &p.results) < 0 ||
	     !results_fit(&p)))
		buffer_clear(&p.results);

	return rewrite(&p, batch);
}
