/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/unwinding.h"

#include "base/log.h"
#include "daemon/unwind-child.h"
#include "kernel/task-layout.h"

/* Of the kernel's ring after the boot. A busy CPU fills its share in 2 s at the default rate. */
#define MIN_SETTLED_SIZE (2 << 20)
#define SETTLED_SIZE_PER_CPU (256 << 10)

struct Unwinding {
	Core *core;
	StackSource source;
	UnwindChild child;

	CopyRing kernel;
	int kernel_error;

	/* The rings' heads before the records of this drain were looked at. */
	struct {
		uint64_t id, head;
	} marks[N_COPY_SOURCES];
	bool child_is_booting;
};

const CopyRing *unwinding_ring(const Unwinding *u, CopySource source)
{
	static const CopyRing none = { .fd = -1 };
	const Sampler *sampler = u->core->collector ? u->core->sources->own->pinned.sampler : NULL;
	const OffCpu *off_cpu = u->core->collector ? u->core->collector->off_cpu : NULL;

	if (source == COPIES_SAMPLER)
		return sampler ? &sampler->copies : &none;
	if (source == COPIES_SLEEPS)
		return off_cpu ? off_cpu_copies(off_cpu) : &none;

	return &u->kernel;
}

static bool is_booting(const Unwinding *u)
{
	return u->core->sources->status.phase != PHASE_RUNTIME &&
	       u->core->sources->status.boottime < core_boot_overdue(u->core);
}

static int call(Unwinding *u, UnwindRequest request, const UnwindQuestion *question,
		Buffer *results)
{
	const CopyRing *rings[N_COPY_SOURCES];

	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		rings[source] = unwinding_ring(u, source);

	u->child_is_booting = is_booting(u);
	request.flags |= u->child_is_booting ? UNWIND_BOOTING : 0;
	return unwind_child_call(&u->child, request, rings, question, results);
}

static int unwind(void *userdata, const UnwindQuestion *question, Buffer *results)
{
	return call(userdata, (UnwindRequest){}, question, results);
}

/* A ring that is half full refuses most copies, so then it is better to lose the one. */
static bool awaits_sample(const Unwinding *u)
{
	const CopyRing *ring = unwinding_ring(u, COPIES_SAMPLER);
	unsigned long unread = ring->id ? u->marks[COPIES_SAMPLER].head - copy_ring_tail(ring) : 0;

	return unread > 0 && unread < ring->size / 2 &&
	       sampler_is_writing(u->core->sources->own->pinned.sampler);
}

static void mark_rings(void *userdata)
{
	Unwinding *u = userdata;

	for (CopySource source = 0; source < N_COPY_SOURCES; source++) {
		const CopyRing *ring = unwinding_ring(u, source);

		u->marks[source].id = ring->id;
		u->marks[source].head = ring->id ? copy_ring_head(ring) : 0;
	}

	if (awaits_sample(u))
		u->marks[COPIES_SAMPLER].id = 0;
}

static bool has_marked(const Unwinding *u, CopySource source)
{
	const CopyRing *ring = unwinding_ring(u, source);

	return ring->id != 0 && ring->id == u->marks[source].id &&
	       copy_ring_tail(ring) != u->marks[source].head;
}

/* It would hold on to a ring that has gone, or to the boot's files. */
static bool child_is_behind(const Unwinding *u)
{
	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		if (u->child.ring_ids[source] &&
		    u->child.ring_ids[source] != unwinding_ring(u, source)->id)
			return true;

	return u->child.process && u->child_is_booting && !is_booting(u);
}

static void release_rings(void *userdata)
{
	CLEANUP(buffer_clear) Buffer results = {};
	Unwinding *u = userdata;
	UnwindRequest request = {
		.flags = has_marked(u, COPIES_SLEEPS) ? UNWIND_RELEASE : 0,
		.rings[COPIES_SLEEPS].release = u->marks[COPIES_SLEEPS].head,
	};

	if (request.flags || child_is_behind(u))
		(void)call(u, request, NULL, &results);

	for (CopySource source = 0; source < N_COPY_SOURCES; source++)
		if (has_marked(u, source))
			copy_ring_set_tail(unwinding_ring(u, source), u->marks[source].head);
}

void unwinding_settle(Unwinding *u)
{
	uint64_t wanted = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) * SETTLED_SIZE_PER_CPU;
	uint32_t size = MIN_SETTLED_SIZE;

	while (size < wanted && size < u->kernel.size)
		size *= 2;
	if (size >= u->kernel.size)
		return;

	u->kernel_error = copy_ring_resize(&u->kernel, size);
	if (u->kernel_error < 0)
		log_warning_errno(u->kernel_error, "Cannot shrink the ring of user stacks");
	release_rings(u);
}

const char *unwinding_fault(const Unwinding *u)
{
	static char text[160];

	if (u->child.fault[0])
		return u->child.fault;
	if (u->kernel_error == -EINVAL)
		return "the kernel's patches are too old to copy user stacks";
	if (u->kernel_error < 0 && u->kernel.id == 0) {
		snprintf(text, sizeof(text), "cannot open the kernel's ring of user stacks: %s",
			 strerror(-u->kernel_error));
		return text;
	}

	return unwinding_ring(u, COPIES_SAMPLER)->id || unwinding_ring(u, COPIES_SLEEPS)->id ?
		       task_layout_refusal() :
		       NULL;
}

int unwinding_new(Core *core, Unwinding **out)
{
	Unwinding *u = malloc(sizeof(*u));
	const Pmu *pmu = core->collector ? core->sources->pmu : NULL;

	if (!u)
		return -ENOMEM;

	*u = (Unwinding){
		.core = core,
		.source = { mark_rings, unwind, release_rings, u },
		.kernel = COPY_RING_NONE,
	};
	unwind_child_init(&u->child, core->loop);
	if (core->collector)
		core->collector->stacks = &u->source;

	/* There is no ring if no event has stacks, or if the boot parameter says so. */
	u->kernel_error = pmu && !pmu->locked_down ? copy_ring_open_kernel(&u->kernel, pmu) : 0;
	if (u->kernel_error == -ENODEV)
		u->kernel_error = 0;

	*out = u;
	return 0;
}

Unwinding *unwinding_free(Unwinding *u)
{
	if (!u)
		return NULL;

	if (u->core->collector)
		u->core->collector->stacks = NULL;
	unwind_child_clear(&u->child);
	copy_ring_close(&u->kernel);
	free(u);
	return NULL;
}
