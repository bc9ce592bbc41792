/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Takes the samples of pevd's own events. One copy serves them all: a link's cookie says whose hit it
 * is. Like off-cpu.bpf.c, it needs no BTF.
 *
 * The kernel runs neither kind of program while one of either runs on the same CPU. So a CPU's slots
 * and its scratch record need no atomic operations. On newer kernels the hits of system calls only
 * exclude each other, and any other hit can interrupt one. So they have a scratch record of their own.
 */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#include "kernel/copies.bpf.h"
#include "kernel/sampler-abi.h"

#define MSEC 1000000ULL
/* Unread bytes that wake an idle daemon; a busy one does not listen. */
#define SAMPLES_WATERMARK 4096
#define NOTES_WATERMARK (64 << 10)
/* Less could be perf's own time to put the event back on its CPU. */
#define MIN_THROTTLING (MSEC / 5)
/* A timer that woke an idle CPU is seldom as late as this. */
#define MAX_LATENESS (20 * MSEC)
/* The mean time between samples with places, and how far an event may run ahead of that. */
#define PLACES_INTERVAL MSEC
#define PLACES_BURST (4096 * PLACES_INTERVAL)

/* struct bpf_perf_event_data, whose header would give the registers of the compiler's machine. */
typedef struct Overflow {
	__u8 registers[REGISTERS_SIZE];
	__u64 period, address;
} Overflow;

typedef struct Scratch {
	SamplerHeader header;
	__u8 data[SAMPLER_MAX_RECORD - sizeof(SamplerHeader)];
} Scratch;

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SAMPLER_POSITIONS);
	__type(key, __u32);
	__type(value, SamplerConfig);
} configs SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, SAMPLER_POSITIONS);
	__type(key, __u32);
	__type(value, SamplerSlot);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, Scratch);
} scratch SEC(".maps");

/* How many CPUs may have put out the copy of a stack, and not yet its sample. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} writers SEC(".maps");

/* The loader sizes the rest. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(map_flags, BPF_F_PRESERVE_ELEMS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} witnesses SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} samples SEC(".maps"), rare SEC(".maps"), notes SEC(".maps");

typedef struct Hit {
	__u64 cookie, weight, address;
	const SamplerConfig *config;
	SamplerSlot *slot;
} Hit;

static __always_inline int find_event(void *ctx, Hit *hit)
{
	__u32 position;

	hit->cookie = bpf_get_attach_cookie(ctx);
	position = hit->cookie & SAMPLER_COOKIE_POSITION;
	hit->config = bpf_map_lookup_elem(&configs, &position);
	if (!hit->config || hit->config->id == 0)
		return 0;

	/*
	 * A link that has been replaced lives on for a moment. The newer one gets each hit first, and
	 * from its first the older is passed over.
	 */
	hit->slot = bpf_map_lookup_elem(&slots, &position);
	if (!hit->slot || hit->cookie < hit->slot->cookie)
		return 0;

	if (hit->cookie > hit->slot->cookie) {
		hit->slot->cookie = hit->cookie;
		hit->slot->clock = 0;
	}
	return 1;
}

/* The verifier has to see the bound on the very register that is passed on. */
static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
	barrier_var(value);
	return value < limit ? value : limit;
}

/*
 * The verifier goes through all that follows a branch once for each range of sizes that the branch can
 * lead to, and that is most of what pevd costs a boot. So each step leaves its result in the record,
 * where the verifier does not follow it, and the next step reads it from there.
 */
static __always_inline __u64 frames(const volatile __u8 *n)
{
	_Static_assert((SAMPLER_MAX_FRAMES & (SAMPLER_MAX_FRAMES + 1)) == 0, "it serves as a mask");

	return *n & SAMPLER_MAX_FRAMES;
}

static __always_inline __u64 size_of_stacks(const SamplerHeader *header)
{
	return (frames(&header->n_kernel) + frames(&header->n_user)) * sizeof(__u64) +
	       (*(const volatile __u8 *)&header->n_places & 1) * sizeof(SamplerPlace);
}

/* They follow those that the record has so far. */
static __always_inline void take_frames(void *ctx, Scratch *record, volatile __u8 *n, __u64 most,
					__u64 size, __u64 flags)
{
	__u64 offset =
		(frames(&record->header.n_kernel) + frames(&record->header.n_user)) * sizeof(__u64);
	long taken;

	barrier_var(most);
	taken = bpf_get_stack(ctx, record->data + offset, (most & SAMPLER_MAX_FRAMES) * size,
			      flags);
	if (taken > 0)
		*n = (__u64)taken / size;
}

/*
 * Where interrupts are off, looking up places ends in an interrupt, which can be a hit in its turn.
 * The limit ends that chain, and bounds the cost for a frequent event.
 */
static __always_inline int may_take_places(SamplerSlot *slot)
{
	__u64 now = bpf_ktime_get_ns();

	if (slot->places_due > now + PLACES_BURST)
		return 0;

	slot->places_due = (slot->places_due > now ? slot->places_due : now) + PLACES_INTERVAL;
	return 1;
}

/* Without a daemon nothing records mappings, so only places give names then. */
static __always_inline void take_stacks(void *ctx, const Hit *hit, Scratch *record)
{
	const volatile __u8 *depth = &hit->config->depth;
	SamplerHeader *header = &record->header;

	if (!hit->config->is_syscall)
		take_frames(ctx, record, &header->n_kernel, frames(depth), sizeof(__u64), 0);
	if (frames(&header->n_kernel) < frames(depth) && !is_between_programs())
		take_frames(ctx, record, &header->n_user, frames(depth) - frames(&header->n_kernel),
			    sizeof(__u64), BPF_F_USER_STACK);
	if (frames(&header->n_user) > 0 && may_take_places(hit->slot))
		take_frames(ctx, record, &header->n_places, 1, sizeof(SamplerPlace),
			    BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);
}

/* However often other events fire, the clocks have half of the ring. */
static __always_inline void take_copy(const Hit *hit, SamplerHeader *header)
{
	if (frames(&hit->config->depth) > 1 && frames(&header->n_user) > 0)
		header->copy = copy_user_stack(1 + (hit->config->is_clock & 1));
}

static __always_inline __u64 measure_raw(const __u8 *raw, const SamplerConfig *config,
					 volatile __u16 *size)
{
	*size = config->raw_size;

	for (int i = 0; i < SAMPLER_MAX_DYNAMIC && config->dynamic_fields[i] != 0; i++) {
		__u64 field = config->dynamic_fields[i], end;
		__u32 location = 0;

		bpf_probe_read_kernel(&location, sizeof(location), raw + field);
		end = (location & 0xffff) + (location >> 16) +
		      (config->relative_fields >> i & 1) * (field + sizeof(location));
		if (end > *size)
			*size = end;
	}

	return at_most(*size, SAMPLER_MAX_RAW);
}

static __always_inline void take_raw(void *ctx, const Hit *hit, Scratch *record)
{
	__u64 size = measure_raw(ctx, hit->config, &record->header.raw_size);
	__u8 *raw = record->data + size_of_stacks(&record->header);

	bpf_probe_read_kernel(raw, size, ctx);
	/* The kernel has put a pointer in the place of the common fields. */
	*(__u32 *)raw = 0;
	*(__u16 *)raw = hit->config->type;
	*(__u32 *)(raw + 4) = record->header.tid;

	record->header.raw_size = size;
}

static __always_inline Scratch *begin_record(const Hit *hit)
{
	Scratch *record = bpf_map_lookup_elem(&scratch, &(__u32){ hit->config->is_syscall });
	__u64 ids = bpf_get_current_pid_tgid();

	if (!record)
		return NULL;

	record->header = (SamplerHeader){
		.weight = hit->weight,
		.address = hit->address,
		.cgroup = bpf_get_current_cgroup_id(),
		.pid = ids >> 32,
		.tid = ids,
		.cpu = bpf_get_smp_processor_id(),
		.position = hit->cookie & SAMPLER_COOKIE_POSITION,
		.epoch = hit->config->epoch,
	};
	bpf_get_current_comm(record->header.comm, sizeof(record->header.comm));
	return record;
}

/* The daemon is woken whenever the unread bytes pass a multiple of the watermark. */
static __always_inline long output(void *ring, __u64 watermark, Scratch *record, __u64 size)
{
	__u64 unread = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	int wake = unread % watermark + BPF_RINGBUF_HDR_SZ + size >= watermark;

	/* Last, so that the ring is in the order of time as nearly as can be. */
	record->header.time = bpf_ktime_get_ns();
	return bpf_ringbuf_output(ring, record, at_most(size, sizeof(*record)),
				  wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline __u64 room_for_samples(void)
{
	return bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE) -
	       bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA);
}

static __always_inline long write_sample(void *ctx, const Hit *hit, int is_tracepoint)
{
	__u64 size, *n_writers;
	Scratch *record;
	long r;

	/* Once pevd has been stopped for long, a hit is to cost no more than its count. */
	if (hit->config->ring == SAMPLER_SAMPLES && room_for_samples() < SAMPLES_WATERMARK)
		return -1;

	record = begin_record(hit);
	n_writers = bpf_map_lookup_elem(&writers, &(__u32){ 0 });
	if (!record || !n_writers)
		return -1;

	if (hit->config->depth > 0)
		take_stacks(ctx, hit, record);
	__sync_fetch_and_add(n_writers, 1);
	take_copy(hit, &record->header);
	if (is_tracepoint && hit->config->raw_size > 0)
		take_raw(ctx, hit, record);
	size = sizeof(record->header) + size_of_stacks(&record->header) +
	       ((*(volatile __u16 *)&record->header.raw_size + 7) & ~7ULL);

	if (hit->config->ring == SAMPLER_SAMPLES)
		r = output(&samples, SAMPLES_WATERMARK, record, size);
	else if (hit->config->ring == SAMPLER_RARE)
		r = output(&rare, 1, record, size);
	else
		r = output(&notes, NOTES_WATERMARK, record, size);

	__sync_fetch_and_add(n_writers, -1);
	return r;
}

static __always_inline void sample(void *ctx, const Hit *hit, int is_tracepoint)
{
	if (write_sample(ctx, hit, is_tracepoint) == 0)
		hit->slot->written++;
	else
		hit->slot->lost++;
}

/* Returns whether it is to be a sample, and then gives it the weight of that. */
static __always_inline int count(Hit *hit)
{
	SamplerSlot *slot = hit->slot;
	__u64 period = hit->config->period, now;

	slot->count += hit->weight;
	slot->pending += hit->weight;

	if (hit->config->interval > 0) {
		now = bpf_ktime_get_ns();
		if (now - slot->last_sample < hit->config->interval)
			return 0;
		slot->last_sample = now;
		hit->weight = slot->pending;
	} else if (period > 1) {
		if (slot->pending < period)
			return 0;
		hit->weight = slot->pending - slot->pending % period;
	}

	slot->pending -= hit->weight;
	return 1;
}

static __always_inline void note_throttling(const Hit *hit, __u64 length)
{
	Scratch *record = begin_record(hit);
	SamplerSlot *spare;

	if (!record)
		return;

	record->header.is_throttling = 1;
	record->header.address = hit->slot->fired;
	record->header.weight = length;
	if (output(&notes, NOTES_WATERMARK, record, sizeof(record->header)) == 0)
		return;

	/* The losses of all notes are shown as one figure. */
	spare = bpf_map_lookup_elem(&slots, &(__u32){ SAMPLER_EXEC });
	if (spare)
		spare->lost++;
}

/*
 * Returns for how long the clock has run since its timer last fired. While it is throttled its value
 * stands still, and the time for which it has been enabled goes on.
 */
static __always_inline __u64 read_clock(Overflow *ctx, const Hit *hit)
{
	struct bpf_perf_event_value now;
	SamplerSlot *slot = hit->slot;
	__u64 before = slot->clock;
	__s64 stall = 0;

	/* The two are not read at once, and a virtual CPU can be put aside in between. */
	for (int i = 0; i < 2 && (i == 0 || stall > (__s64)MIN_THROTTLING); i++) {
		bpf_perf_prog_read_value((void *)ctx, &now, sizeof(now));
		stall = now.enabled - now.counter - slot->stalled;
	}

	if (before != 0 && stall > (__s64)MIN_THROTTLING)
		note_throttling(hit, stall);

	slot->stalled += stall;
	slot->clock = now.counter;
	slot->fired = bpf_ktime_get_boot_ns();

	/* The scheduler's clock can step back when the kernel finds it unstable. */
	return now.counter >= before ? now.counter - before : ctx->period;
}

/* From a quarter of the ring on, each further eighth that is unread halves the rate, and the last more. */
static __always_inline __u64 least_clock_interval(void)
{
	__u64 eighths = bpf_ringbuf_query(&samples, BPF_RB_AVAIL_DATA) * 8 /
			bpf_ringbuf_query(&samples, BPF_RB_RING_SIZE);

	if (eighths >= 7)
		return 500 * MSEC;
	return eighths < 2 ? 0 : 2 * MSEC << eighths;
}

/* Likewise for the ring of copies. Once that is full, fewer samples would not help. */
static __always_inline __u64 least_copy_interval(void)
{
	__u64 size = bpf_ringbuf_query(&copies, BPF_RB_RING_SIZE);
	__u64 unread = bpf_ringbuf_query(&copies, BPF_RB_AVAIL_DATA), eighths = unread * 8 / size;

	return eighths < 4 || unread + sizeof(CopyScratch) > size ? 0 : (MSEC << eighths) / 4;
}

/* Like count(). sources/recipe.h says what a timed clock is. */
static __always_inline int tick(Overflow *ctx, Hit *hit)
{
	__u64 elapsed = read_clock(ctx, hit), most = ctx->period + MAX_LATENESS;
	SamplerSlot *slot = hit->slot;

	hit->weight = ctx->period;
	if (hit->cookie & SAMPLER_COOKIE_TIMED) {
		/* Opening another event on its CPU adds a throttling's time to the clock's value. */
		slot->pending += slot->was_idle && elapsed > most ? most : elapsed;
		slot->was_idle = (__u32)bpf_get_current_pid_tgid() == 0;
		if (slot->pending < least_clock_interval() || slot->pending < least_copy_interval())
			return 0;

		hit->weight = slot->pending;
		slot->pending = 0;
		if (slot->was_idle)
			return 0;
	}

	slot->count += hit->weight;
	return 1;
}

/* For a software event on one CPU. perf counts an overflow against the event's limit if this returns 1. */
SEC("perf_event")
int pevd_overflow(Overflow *ctx)
{
	Hit hit = { .weight = 1 };

	if (!find_event(ctx, &hit))
		return 0;

	if (hit.config->has_address)
		hit.address = ctx->address;
	if (hit.config->is_clock ? tick(ctx, &hit) : count(&hit))
		sample(ctx, &hit, 0);
	return hit.config->is_clock != 0;
}

/* For a tracepoint on all CPUs. Returning 0 would hide the hit from every perf event. */
SEC("tracepoint")
int pevd_trace(void *ctx)
{
	Hit hit = { .weight = 1 };
	__u64 amount = 1;

	if (!find_event(ctx, &hit))
		return 1;

	if (hit.config->weight_field != 0)
		bpf_probe_read_kernel(&amount, sizeof(amount),
				      (const __u8 *)ctx + hit.config->weight_field);
	hit.weight = amount;
	if (count(&hit))
		sample(ctx, &hit, 1);
	return 1;
}

/* Not attached: the daemon runs it on a CPU. A pinned event that is off its CPU cannot be read. */
SEC("raw_tracepoint")
int pevd_witness(void *ctx)
{
	return (__s64)bpf_perf_event_read(&witnesses, BPF_F_CURRENT_CPU) >= 0;
}

char LICENSE[] SEC("license") = "GPL";
