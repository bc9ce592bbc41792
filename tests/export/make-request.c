/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes what the daemon gives pevd-worker, from words on stdin that each end in a NUL:
 *
 *   query EVENT_NAME COUNTS_NS FIRST_PHASE LAST_PHASE UNIT CPU
 *   object KIND NAME IDENTITY SIZE
 *   entry EVENT TASK UNIT CPU PHASE ADDRESS WEIGHT SAMPLES DEPTH [OBJECT OFFSET]...
 *   boot
 *
 * The query selects event 0. Frames are outermost first. With `boot` it is a request for a boot's record,
 * in which event 0 is cpu_clock and event 1 is off_cpu.
 */
#include "base/file.h"
#include "model/boot-request.h"
#include "model/query.h"
#include "model/timeline.h"

static const char *word(Reader *in)
{
	const char *s = reader_take(in, strlen((const char *)in->data) + 1);

	if (!s)
		abort();
	return s;
}

static uint64_t number(Reader *in)
{
	return strtoull(word(in), NULL, 10);
}

static uint32_t must(int id)
{
	if (id < 0)
		abort();
	return id;
}

static void read_query(Reader *in, Query *q)
{
	q->event_name = word(in);
	q->counts_ns = number(in);
	q->phases.first = number(in);
	q->phases.last = number(in);
	q->unit = word(in);
	q->cpu = number(in);
	q->to_ns = 12 * NSEC_PER_SEC;
}

static void read_object(Reader *in, Profile *p)
{
	ObjectKind kind = number(in);
	const char *name = word(in), *identity = word(in);

	must(profile_add_object(p, kind, name, identity, number(in)));
}

static void read_entry(Reader *in, Profile *p)
{
	struct EntryKey key = { .stack = STACK_ROOT };
	uint64_t weight, samples;

	key.event = number(in);
	key.task = must(pool_add(&p->strings, word(in)));
	key.unit = must(pool_add(&p->strings, word(in)));
	key.cpu = number(in);
	key.phase = number(in);
	key.address = number(in);
	weight = number(in);
	samples = number(in);

	for (uint64_t depth = number(in); depth > 0; depth--) {
		uint32_t object = number(in);

		key.stack = must(profile_add_frame(p, key.stack, object, number(in)));
	}

	must(profile_add_entry(p, &key, weight, samples));
}

static void put_boot(Buffer *out)
{
	Query clock = query_of_event(0), off_cpu = query_of_event(1);
	CLEANUP(timeline_clear) Timeline timeline;

	timeline_init(&timeline);
	buffer_put(out, &(BootFacts){}, sizeof(BootFacts));
	timeline_encode(&timeline, out);
	buffer_put_blob(out, "", 0);
	buffer_put_u64(out, WAITS_NONE);

	clock.event_name = "cpu_clock";
	off_cpu.event_name = OFF_CPU_EVENT;
	off_cpu.is_tracepoint = true;
	query_encode(&clock, out);
	query_encode(&off_cpu, out);
}

int main(void)
{
	CLEANUP(buffer_clear) Buffer words = {}, out = {};
	CLEANUP(profile_freep) Profile *p = NULL;
	Query query = query_of_event(0);
	bool is_boot = false;

	must(file_read_fd(STDIN_FILENO, &words));
	must(profile_new(&p));

	for (Reader in = reader_of(words.data, words.size); in.left > 0;) {
		const char *what = word(&in);

		if (streq(what, "query"))
			read_query(&in, &query);
		else if (streq(what, "tracepoint"))
			query.is_tracepoint = true;
		else if (streq(what, "boot"))
			is_boot = true;
		else if (streq(what, "object"))
			read_object(&in, p);
		else
			read_entry(&in, p);
	}

	query_encode(&query, &out);
	profile_encode(p, &out);
	if (is_boot)
		put_boot(&out);
	must(out.error ?: file_write_fd(STDOUT_FILENO, out.data, out.size));
	return EXIT_SUCCESS;
}
