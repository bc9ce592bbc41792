// SPDX-License-Identifier: GPL-2.0
#include "asking.h"

#include <asm/perf_regs.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"

#define N_PT_REGS 21

void asking_map(Asking *a, uint64_t start, uint64_t end, uint64_t offset, const char *name)
{
	struct stat st;

	if (stat(name, &st) == 0)
		buffer_printf(&a->files, "inode-%ju-%" PRIu64, (uintmax_t)st.st_ino,
			      clock_now(CLOCK_BOOTTIME) + 60 * NSEC_PER_SEC);
	buffer_printf(&a->files, " %s%c", name, '\0');
	assert_ok(space_map(&a->space, &(Region){ start, end, offset, a->n_files++, 0 }));
}

static void map_own_code(Asking *a)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[4096];

	assert_non_null(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *p = line;
		uint64_t start = strtoull(p, &p, 16), end = strtoull(p + 1, &p, 16);

		line[strcspn(line, "\n")] = '\0';
		if (p[3] == 'x')
			asking_map(a, start, end, strtoull(p + 5, NULL, 16),
				   strpbrk(p, "/[") ?: "//anon");
	}
	fclose(maps);
}

Asking *asking_new(void)
{
	Asking *a = calloc(1, sizeof(*a));
	UnwindRequest request = {};
	int fds[N_COPY_SOURCES];

	assert_non_null(a);
	unwinder_init(&a->unwinder, &a->progress);
	for (CopySource source = 0; source < N_COPY_SOURCES; source++) {
		assert_ok(stack_ring_open(&a->rings[source], ASKING_RING_SIZE));
		request.rings[source] = (UnwindRing){ .id = source + 1, .size = ASKING_RING_SIZE };
		fds[source] = a->rings[source].fd;
	}

	assert_ok(unwinder_set_rings(&a->unwinder, &request, fds, N_COPY_SOURCES));
	map_own_code(a);
	return a;
}

void asking_freep(Asking **a)
{
	unwinder_clear(&(*a)->unwinder);
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		stack_ring_close(&(*a)->rings[source]);
	space_clear(&(*a)->space);
	buffer_clear(&(*a)->files);
	free(*a);
}

/* Returns the mask. */
static uint64_t put_as_perf(Buffer *out, const struct user_regs_struct *r)
{
	const uint64_t values[PERF_REG_X86_64_MAX] = {
		[PERF_REG_X86_AX] = r->rax,  [PERF_REG_X86_BX] = r->rbx,
		[PERF_REG_X86_CX] = r->rcx,  [PERF_REG_X86_DX] = r->rdx,
		[PERF_REG_X86_SI] = r->rsi,  [PERF_REG_X86_DI] = r->rdi,
		[PERF_REG_X86_BP] = r->rbp,  [PERF_REG_X86_SP] = r->rsp,
		[PERF_REG_X86_IP] = r->rip,  [PERF_REG_X86_R8] = r->r8,
		[PERF_REG_X86_R9] = r->r9,   [PERF_REG_X86_R10] = r->r10,
		[PERF_REG_X86_R11] = r->r11, [PERF_REG_X86_R12] = r->r12,
		[PERF_REG_X86_R13] = r->r13, [PERF_REG_X86_R14] = r->r14,
		[PERF_REG_X86_R15] = r->r15,
	};
	uint64_t mask = 0;

	/* perf has none of these for a 64-bit task. */
	for (int i = 0; i < PERF_REG_X86_64_MAX; i++) {
		if (i >= PERF_REG_X86_DS && i <= PERF_REG_X86_GS)
			continue;
		mask |= UINT64_C(1) << i;
		buffer_put_u64(out, values[i]);
	}

	return mask;
}

void asking_put(Asking *a, UnwindJob job, const Shot *shot)
{
	StackCopy header = { .key = job.key, .tid = job.tid, .address = shot->address };
	CLEANUP(buffer_clear) Buffer words = {};

	if (job.source == COPIES_KERNEL)
		header.registers_mask = put_as_perf(&words, &shot->registers);
	else
		buffer_put(&words, &shot->registers, N_PT_REGS * sizeof(uint64_t));
	buffer_put(&words, shot->bytes, shot->size);
	assert_ok(stack_ring_put(&a->rings[job.source], header, words.data, words.size));
}

const Unwound *asking_ask(Asking *a, UnwindJob job, const uint64_t *chain, size_t n)
{
	CLEANUP(buffer_clear) Buffer body = {}, reply = {};
	const UnwindRequest request = {
		.flags = UNWIND_BOOTING,
		.regions_size = a->space.regions.size,
		.jobs_size = sizeof(job) + n * sizeof(*chain),
		.files_size = a->files.size,
	};
	static Unwound unwound;

	job.pid = getpid();
	job.n_regions = space_size(&a->space);
	job.n_chain = n;
	buffer_put(&body, a->space.regions.data, a->space.regions.size);
	buffer_put(&body, &job, sizeof(job));
	buffer_put(&body, chain, n * sizeof(*chain));
	buffer_put(&body, a->files.data, a->files.size);

	assert_ok(unwinder_answer(&a->unwinder, &request, reader_of(body.data, body.size), &reply));
	assert_in_range(reply.size, sizeof(unwound.result), sizeof(unwound));
	memcpy(&unwound, reply.data, reply.size);
	assert_int_equal(reply.size,
			 sizeof(unwound.result) + unwound.result.n_callers * sizeof(uint64_t));
	return &unwound;
}

void asking_release(Asking *a, CopySource source)
{
	UnwindRequest request = { .flags = UNWIND_BOOTING | UNWIND_RELEASE };
	StackRing *ring = &a->rings[source];
	Buffer reply = {};

	request.rings[COPIES_SLEEPS].release = *ring->head;
	if (source == COPIES_SLEEPS)
		assert_ok(unwinder_answer(&a->unwinder, &request, reader_of("", 0), &reply));
	assert_int_equal(reply.size, 0);

	/* So that nothing can live on what has been given back. */
	if (source == COPIES_SLEEPS)
		memset(ring->data, 0, 2 * ring->size);
	*ring->tail = *ring->head;
}

const Unwound *asking_unwind(Asking *a, CopySource source, const Shot *shot)
{
	const UnwindJob job = { .key = 1, .tid = gettid(), .source = source };
	const Unwound *unwound;

	asking_put(a, job, shot);
	unwound = asking_ask(a, job, &(uint64_t){ shot->registers.rip }, 1);
	asking_release(a, source);
	return unwound;
}

static void assert_callers(const Unwound *unwound, const Shot *shot, size_t n, bool is_whole)
{
	if (unwound->result.n_callers == n && unwound->result.is_whole == is_whole &&
	    memcmp(unwound->callers, shot->callers, n * sizeof(uint64_t)) == 0)
		return;

	for (size_t i = 0; i < MAX(n, unwound->result.n_callers); i++)
		print_error("%16" PRIx64 " %16" PRIx64 "\n", i < n ? shot->callers[i] : 0,
			    i < unwound->result.n_callers ? unwound->callers[i] : 0);
	fail_msg("At %llx the callers are on the left, and the %s stack is on the right.",
		 shot->registers.rip, unwound->result.is_whole ? "whole" : "cut");
}

void assert_cut(const Unwound *unwound, const Shot *shot, size_t n)
{
	assert_callers(unwound, shot, n, false);
}

void assert_whole(const Unwound *unwound, const Shot *shot)
{
	assert_callers(unwound, shot, shot->n_callers, true);
}
