/* SPDX-License-Identifier: GPL-2.0 */
/* The input is what happens to one pevd-unwind: copies come into its rings, and requests are made. */
#include "../unit/stack-ring.h"
#include "unwinding.h"

/* So that the rings and their positions wrap. */
#define FIRST_POSITION (-1024UL)

/* Its words follow. */
typedef struct Step {
	uint8_t target; /* the ring for a StackCopy, or else it is a request */
	uint8_t reserved;
	uint16_t n_words;
	uint32_t damage; /* to the size in a copy's header */
} Step;

static void put_copy(StackRing *ring, Reader in, uint32_t damage)
{
	StackCopy header, *copy = stack_ring_at(ring, *ring->head);

	reader_get(&in, &header, sizeof(header));
	if (!in.error && stack_ring_put(ring, header, in.data, in.left) == 0)
		copy->size ^= damage;
}

/* Returns how many of the stacks are whole and have callers. */
static size_t check_reply(const UnwindRequest *request, Reader body, const Buffer *reply)
{
	const Region *regions = reader_take(&body, request->regions_size);
	Reader jobs = reader_of(body.data, request->jobs_size);
	Reader results = reader_of(reply->data, reply->size);
	size_t n_whole = 0;

	while (jobs.left > 0) {
		const uint64_t *callers;
		UnwindResult result;
		UnwindJob job;

		reader_get(&jobs, &job, sizeof(job));
		reader_take(&jobs, job.n_chain * sizeof(uint64_t));
		reader_get(&results, &result, sizeof(result));
		callers = reader_take(&results, result.n_callers * sizeof(*callers));
		require(!jobs.error && !results.error);
		require_callers(&result, callers, regions + job.first_region, job.n_regions);
		n_whole += result.is_whole && result.n_callers > 0;
	}

	require(results.left == 0);
	return n_whole;
}

static size_t ask(Unwinder *u, StackRing *rings, Reader in)
{
	CLEANUP(buffer_clear) Buffer reply = {};
	UnwindRequest request;

	reader_get(&in, &request, sizeof(request));
	if (in.error || unwinder_answer(u, &request, in, &reply) < 0) {
		require(may_refuse());
		return 0;
	}

	require(u->sleepers.alive <= u->sleepers.used);
	require(request.flags & UNWIND_BOOTING || u->rules.open.n == 0);
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		if (request.flags & UNWIND_RELEASE)
			*rings[source].tail = *rings[source].head;

	return check_reply(&request, in, &reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(unwinder_clear) Unwinder u;
	Reader in = reader_of(data, size);
	StackRing rings[N_COPY_SOURCES];
	UnwindProgress progress = {};
	UnwindRequest first = {};
	int fds[N_COPY_SOURCES];
	size_t n_whole = 0;

	unwinder_init(&u, &progress);
	for (CopySource source = 0; source < N_COPY_SOURCES; source++) {
		require(stack_ring_open(&rings[source], STACK_COPY_MAX) == 0);
		*rings[source].head = *rings[source].tail = FIRST_POSITION;
		first.rings[source] = (UnwindRing){ .id = 1, .size = STACK_COPY_MAX };
		fds[source] = rings[source].fd;
	}
	require(unwinder_set_rings(&u, &first, fds, N_COPY_SOURCES) == 0);

	while (in.left >= sizeof(Step)) {
		CLEANUP(freep) void *words = NULL;
		Step step;
		size_t n;

		/* Apart, so that reading past them is seen. */
		reader_get(&in, &step, sizeof(step));
		n = MIN(step.n_words, in.left / sizeof(uint64_t)) * sizeof(uint64_t);
		words = malloc(MAX(n, 1));
		require(words);
		reader_get(&in, words, n);

		if (step.target < N_COPY_SOURCES)
			put_copy(&rings[step.target], reader_of(words, n), step.damage);
		else
			n_whole += ask(&u, rings, reader_of(words, n));
	}

	require(n_whole > 0 || may_refuse());
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		stack_ring_close(&rings[source]);
	return 0;
}
