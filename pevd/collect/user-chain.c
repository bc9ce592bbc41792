/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/user-chain.h"

#include "kernel/off-cpu-abi.h"
#include "model/stack-copy.h"

static bool found(UserChain *out, UnwindJob job, Frames frames, uint64_t time)
{
	*out = (UserChain){ job, (uint64_t *)frames.addresses, time, NULL };
	out->job.n_chain = frames.n;
	return frames.n > 0;
}

static const Tally *tally_with_stacks(const State *state, uint64_t event)
{
	const Tally *tally = state_tally(state, event);

	return tally && tally->event->sample_type & PERF_SAMPLE_CALLCHAIN ? tally : NULL;
}

static bool of_sample(const Ingest *in, UserChain *out)
{
	const Tally *tally = tally_with_stacks(in->state, record_sample_event(in->body));
	Frames user = {}, kernel = {};
	UnwindJob job = { .source = COPIES_KERNEL };
	Sample sample;

	if (!tally || record_parse_sample(in->body, tally->event->sample_type, &sample) < 0)
		return false;

	ingest_split_chain(&sample, &user, &kernel);
	job.key = in->item.ring < OWN_RING ? sample.time : 0;
	job.pid = sample.pid;
	job.tid = sample.tid;
	return found(out, job, user, sample.time);
}

static uint64_t key_of(uint32_t cpu, uint16_t serial)
{
	return serial & STACK_COPY_SERIAL_MASK ? STACK_COPY_KEY(cpu, serial) : 0;
}

static bool of_sampled(const Ingest *in, UserChain *out)
{
	SamplerRecord record;
	const SamplerHeader *header = &record.header;
	SampledItem item;
	bool has_chain;
	Sample sample;

	/* A record of an event that has been stopped is stored too, so its chain must be blanked. */
	has_chain = sampled_parse(in->body, &item, &record, &sample) == 0 &&
		    (header->n_user > 1 || tally_with_stacks(in->state, item.event)) &&
		    found(out,
			  (UnwindJob){
				  .key = key_of(header->cpu, header->copy),
				  .pid = header->pid,
				  .tid = header->tid,
				  .source = COPIES_SAMPLER,
			  },
			  (Frames){ record.user, header->n_user }, header->time);
	if (has_chain)
		out->place = sampler_place_in_file(&record);
	return has_chain;
}

static bool of_sleep(const Ingest *in, UserChain *out)
{
	Reader body = in->body;
	const uint64_t *frames;
	OffCpuHeader header;

	reader_u64(&body);
	reader_get(&body, &header, sizeof(header));
	frames = reader_take(&body, (header.n_kernel + header.n_user) * sizeof(*frames));

	return frames && found(out,
			       (UnwindJob){
				       .key = key_of(header.cpu, header.copy),
				       .pid = header.pid,
				       .tid = header.tid,
				       .source = COPIES_SLEEPS,
				       .continues = !!(header.copy & OFF_CPU_CONTINUES),
			       },
			       (Frames){ frames + header.n_kernel, header.n_user }, header.start);
}

bool user_chain_of(const Ingest *in, UserChain *out)
{
	switch (in->item.header.type) {
	case PERF_RECORD_SAMPLE:
		return of_sample(in, out);
	case NOTE_SAMPLE:
		return of_sampled(in, out);
	case NOTE_OFF_CPU:
		return of_sleep(in, out);
	default:
		return false;
	}
}
