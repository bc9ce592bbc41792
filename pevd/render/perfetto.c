/* SPDX-License-Identifier: GPL-2.0 */
#include "render/perfetto.h"

#include "render/protobuf.h"

/* The fields of the messages in Perfetto's protos/perfetto/trace. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,

	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT_UUID = 5,
	TRACK_CHILD_ORDERING = 11,
	TRACK_SIBLING_ORDER_RANK = 12,

	PROCESS_PID = 1,
	PROCESS_NAME = 6,

	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,

	EVENT_CATEGORY_IIDS = 3,
	EVENT_ANNOTATIONS = 4,
	EVENT_TYPE = 9,
	EVENT_NAME_IID = 10,
	EVENT_TRACK_UUID = 11,
	EVENT_FLOW_IDS = 47,
	EVENT_TERMINATING_FLOW_IDS = 48,

	ANNOTATION_NAME_IID = 1,
	ANNOTATION_INT_VALUE = 4,
	ANNOTATION_STRING_VALUE_IID = 17,

	INTERNED_IID = 1,
	INTERNED_TEXT = 2,
};

enum {
	TYPE_SLICE_BEGIN = 1,
	TYPE_SLICE_END = 2,
	TYPE_INSTANT = 3,
};

#define SEQUENCE_STATE_CLEARED 1
#define SEQUENCE_NEEDS_STATE 2
#define ORDERING_EXPLICIT 3

typedef enum StringUse {
	USE_CATEGORY,
	USE_NAME,
	USE_ARG_NAME,
	USE_ARG_TEXT,
} StringUse;

/* Of InternedData. */
static const unsigned int use_fields[] = {
	[USE_CATEGORY] = 1,
	[USE_NAME] = 2,
	[USE_ARG_NAME] = 3,
	[USE_ARG_TEXT] = 29,
};

static void finish_packet(Perfetto *p, unsigned int flags)
{
	protobuf_put_number(&p->packet, PACKET_SEQUENCE_ID, 1);
	if (flags != 0)
		protobuf_put_number(&p->packet, PACKET_SEQUENCE_FLAGS, flags);
	protobuf_put_nested(p->out, TRACE_PACKET, &p->packet);
	buffer_spill(p->out);
}

void perfetto_init(Perfetto *p, Buffer *out, int64_t offset)
{
	*p = (Perfetto){ .out = out, .offset = offset };
	pool_init(&p->strings);
	finish_packet(p, SEQUENCE_STATE_CLEARED);
}

void perfetto_clear(Perfetto *p)
{
	pool_clear(&p->strings);
	buffer_clear(&p->uses);
	buffer_clear(&p->packet);
	buffer_clear(&p->message);
	buffer_clear(&p->part);
	buffer_clear(&p->interned);
}

static uint32_t finish_track(Perfetto *p)
{
	protobuf_put_number(&p->message, TRACK_UUID, ++p->n_tracks);
	protobuf_put_nested(&p->packet, PACKET_TRACK_DESCRIPTOR, &p->message);
	finish_packet(p, 0);
	return p->n_tracks;
}

uint32_t perfetto_add_track(Perfetto *p, uint32_t parent, const char *name)
{
	protobuf_put_string(&p->message, TRACK_NAME, name);
	if (parent != 0) {
		protobuf_put_number(&p->message, TRACK_PARENT_UUID, parent);
		protobuf_put_number(&p->message, TRACK_SIBLING_ORDER_RANK, p->n_tracks);
	} else {
		protobuf_put_number(&p->message, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
	}

	return finish_track(p);
}

static void put_time(Perfetto *p, int64_t time)
{
	protobuf_put_number(&p->packet, PACKET_TIMESTAMP, time + p->offset);
}

void perfetto_add_process(Perfetto *p, int64_t time, int32_t pid, const char *name)
{
	put_time(p, time);
	protobuf_put_number(&p->part, PROCESS_PID, pid);
	protobuf_put_string(&p->part, PROCESS_NAME, name);
	protobuf_put_nested(&p->message, TRACK_PROCESS, &p->part);
	finish_track(p);
}

uint32_t perfetto_add_thread(Perfetto *p, int64_t time, int32_t pid, int32_t tid, const char *name)
{
	put_time(p, time);
	protobuf_put_number(&p->part, THREAD_PID, pid);
	protobuf_put_number(&p->part, THREAD_TID, tid);
	protobuf_put_string(&p->part, THREAD_NAME, name);
	protobuf_put_nested(&p->message, TRACK_THREAD, &p->part);
	return finish_track(p);
}

/* Returns the string's number. A new one goes out with the packet that is being made. */
static uint32_t intern(Perfetto *p, StringUse use, const char *text)
{
	int id = pool_add(&p->strings, text);

	if ((size_t)id == p->uses.size)
		buffer_put(&p->uses, &(uint8_t){ 0 }, 1);
	if (id < 0 || p->uses.error) {
		p->out->error = p->out->error ?: -ENOMEM;
		return 0;
	}

	if (!(p->uses.data[id] & 1 << use)) {
		p->uses.data[id] |= 1 << use;
		protobuf_put_number(&p->part, INTERNED_IID, id + 1);
		protobuf_put_string(&p->part, INTERNED_TEXT, text);
		protobuf_put_nested(&p->interned, use_fields[use], &p->part);
	}

	return id + 1;
}

static void put_arg(Perfetto *p, const PerfettoArg *arg)
{
	uint32_t name = intern(p, USE_ARG_NAME, arg->name);

	if (arg->text)
		protobuf_put_number(&p->part, ANNOTATION_STRING_VALUE_IID,
				    intern(p, USE_ARG_TEXT, arg->text));
	else
		protobuf_put_number(&p->part, ANNOTATION_INT_VALUE, arg->number);
	protobuf_put_number(&p->part, ANNOTATION_NAME_IID, name);
	protobuf_put_nested(&p->message, EVENT_ANNOTATIONS, &p->part);
}

static void put_details(Perfetto *p, const PerfettoEvent *event)
{
	protobuf_put_number(&p->message, EVENT_CATEGORY_IIDS,
			    intern(p, USE_CATEGORY, event->category));
	protobuf_put_number(&p->message, EVENT_NAME_IID, intern(p, USE_NAME, event->name));
	for (size_t i = 0; i < PERFETTO_MAX_ARGS; i++)
		if (event->args[i].text || event->args[i].is_number)
			put_arg(p, &event->args[i]);

	if (event->flow_out != 0)
		protobuf_put_fixed64(&p->message, EVENT_FLOW_IDS, event->flow_out);
	if (event->flow_in != 0)
		protobuf_put_fixed64(&p->message, EVENT_TERMINATING_FLOW_IDS, event->flow_in);
	if (p->interned.size > 0 || p->interned.error)
		protobuf_put_nested(&p->packet, PACKET_INTERNED_DATA, &p->interned);
}

static void put_event(Perfetto *p, uint32_t track, int64_t time, unsigned int type,
		      const PerfettoEvent *event)
{
	if (p->out->error)
		return;

	put_time(p, time);
	protobuf_put_number(&p->message, EVENT_TYPE, type);
	protobuf_put_number(&p->message, EVENT_TRACK_UUID, track);
	if (event)
		put_details(p, event);
	protobuf_put_nested(&p->packet, PACKET_TRACK_EVENT, &p->message);
	finish_packet(p, event ? SEQUENCE_NEEDS_STATE : 0);
}

void perfetto_begin(Perfetto *p, uint32_t track, int64_t time, const PerfettoEvent *event)
{
	put_event(p, track, time, TYPE_SLICE_BEGIN, event);
}

void perfetto_end(Perfetto *p, uint32_t track, int64_t time)
{
	put_event(p, track, time, TYPE_SLICE_END, NULL);
}

void perfetto_put(Perfetto *p, uint32_t track, int64_t start, int64_t end,
		  const PerfettoEvent *event)
{
	put_event(p, track, start, end > start ? TYPE_SLICE_BEGIN : TYPE_INSTANT, event);
	if (end > start)
		perfetto_end(p, track, end);
}
