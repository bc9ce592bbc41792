/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/unwinder.h"

#include <malloc.h>

#include "unwind/walk.h"

void unwinder_init(Unwinder *u, UnwindProgress *progress)
{
	*u = (Unwinder){};
	rules_init(&u->rules, progress);
	sleepers_init(&u->sleepers);
}

void unwinder_clear(Unwinder *u)
{
	rules_clear(&u->rules);
	sleepers_clear(&u->sleepers);
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		copies_close(&u->rings[source]);
}

int unwinder_set_rings(Unwinder *u, const UnwindRequest *request, const int *fds, size_t n_fds)
{
	size_t next = 0;

	for (CopySource source = 0; source < N_COPY_SOURCES; source++) {
		const UnwindRing *ring = &request->rings[source];
		int r;

		next += ring->id != 0;
		if (next > n_fds)
			return -EBADF;
		if (ring->id == u->rings[source].id)
			continue;

		copies_close(&u->rings[source]);
		if (source == COPIES_SLEEPS)
			sleepers_clear(&u->sleepers);

		r = ring->id ? copies_open(&u->rings[source], fds[next - 1], ring->id, ring->size) :
			       0;
		if (r < 0)
			return r;
	}

	return 0;
}

static const StackCopy *take_copy(Unwinder *u, const UnwindJob *job)
{
	CopyItem *item = copies_find(&u->rings[job->source], job->key, job->tid);
	const StackCopy *copy = NULL, *kept;

	if (item) {
		item->is_spent = !job->continues;
		copy = copies_at(&u->rings[job->source], item->position);
	}
	if (job->source != COPIES_SLEEPS)
		return copy;

	/* One with another key may be of the thread's next sleep. */
	kept = sleepers_find(&u->sleepers, job->key, job->tid);
	if (!job->continues && (copy || kept))
		sleepers_forget(&u->sleepers, job->tid);
	return copy ?: kept;
}

static int do_job(Unwinder *u, Reader regions, Reader *jobs, Buffer *out)
{
	const uint64_t *chain;
	const StackCopy *copy;
	Unwound unwound;
	Space space = {};
	UnwindJob job;

	reader_get(jobs, &job, sizeof(job));
	chain = reader_take(jobs, job.n_chain * sizeof(*chain));
	reader_take(&regions, job.first_region * sizeof(Region));
	space.regions.size = job.n_regions * sizeof(Region);
	space.regions.data = (uint8_t *)reader_take(&regions, space.regions.size);
	if (jobs->error || regions.error || job.n_chain == 0 || job.source >= N_COPY_SOURCES)
		return -EBADMSG;

	u->rules.pid = job.pid;
	u->rules.progress->steps++;
	copy = take_copy(u, &job);
	if (!copy || !walk_copy(&u->rules, &space, copy, chain[0], &unwound))
		walk_chain(&u->rules, &space, chain, job.n_chain, &unwound);

	buffer_put(out, &unwound,
		   offsetof(Unwound, callers) + unwound.result.n_callers * sizeof(uint64_t));
	return out->error;
}

static Reader take_part(Reader *body, uint64_t size)
{
	return reader_of(reader_take(body, MIN(size, SIZE_MAX)), size);
}

int unwinder_answer(Unwinder *u, const UnwindRequest *request, Reader body, Buffer *out)
{
	Reader regions = take_part(&body, request->regions_size);
	Reader jobs = take_part(&body, request->jobs_size);
	Reader files = take_part(&body, request->files_size);
	bool is_booting = request->flags & UNWIND_BOOTING;
	int r = body.error || regions.left % sizeof(Region) != 0 ? -EBADMSG :
								   rules_begin(&u->rules, files);

	for (CopySource source = 0; source < N_COPY_SOURCES && r == 0; source++)
		r = copies_update(&u->rings[source]);
	while (r == 0 && jobs.left > 0)
		r = do_job(u, regions, &jobs, out);
	if (r == 0 && request->flags & UNWIND_RELEASE)
		sleepers_rescue(&u->sleepers, &u->rings[COPIES_SLEEPS],
				request->rings[COPIES_SLEEPS].release);

	rules_end(&u->rules, is_booting);
	if (u->was_booting && !is_booting)
		(void)malloc_trim(0);
	u->was_booting = is_booting;
	return r;
}
