/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/merge.h"

void merge_clear(Merge *merge)
{
	free(merge->heap);
	for (size_t i = 0; i < N_MERGE_QUEUES; i++)
		buffer_clear(&merge->queues[i].items);
	*merge = (Merge){};
}

int merge_begin(Merge *merge, const Rings *rings, const uint64_t *positions)
{
	merge_clear(merge);
	merge->rings = rings;
	merge->heap = calloc(rings->n, sizeof(*merge->heap));
	if (!merge->heap)
		return -ENOMEM;

	for (uint32_t i = 0; i < rings->n; i++)
		if (rings->rings[i].control)
			merge->heap[merge->n++] = (MergeCursor){
				.ring = i,
				.position = positions[i],
				.first_head = ring_head(&rings->rings[i]),
			};

	return 0;
}

/* Look at the cursor's next record. Returns false if it has none to give. */
static bool peek(const Merge *merge, MergeCursor *cursor)
{
	const Ring *ring = &merge->rings->rings[cursor->ring];
	uint64_t unread = cursor->head - cursor->position;
	struct perf_event_header header;
	size_t time_offset;

	if (unread == 0)
		return false;

	ring_copy(ring, cursor->position, &header, sizeof(header));
	time_offset = record_time_offset(&header);
	if (unread > ring->size || header.size > unread || header.size % 8 != 0 ||
	    time_offset == 0) {
		cursor->size = 0;
		return true;
	}

	cursor->size = header.size;
	ring_copy(ring, cursor->position + time_offset, &cursor->time, sizeof(cursor->time));
	return cursor->position < cursor->first_head || cursor->time <= merge->until;
}

static void sift_down(Merge *merge, size_t i)
{
	MergeCursor *heap = merge->heap, sinking;
	size_t n = merge->n;

	if (2 * i + 1 >= n)
		return;

	sinking = heap[i];
	for (size_t child; (child = 2 * i + 1) < n; i = child) {
		child += child + 1 < n && heap[child + 1].time < heap[child].time;
		if (sinking.time <= heap[child].time)
			break;
		heap[i] = heap[child];
	}
	heap[i] = sinking;
}

void merge_start(Merge *merge, uint64_t now)
{
	uint32_t n = merge->n;

	merge->until = now;
	merge->n = 0;

	for (uint32_t i = 0; i < n; i++) {
		MergeCursor cursor = merge->heap[i];

		cursor.head = ring_head(&merge->rings->rings[cursor.ring]);
		if (peek(merge, &cursor))
			merge->heap[merge->n++] = cursor;
	}

	for (uint32_t i = merge->n / 2; i-- > 0;)
		sift_down(merge, i);
}

static void take(const Merge *merge, MergeCursor *cursor, Buffer *batch)
{
	uint64_t *room;

	if (cursor->size == 0) {
		/* Nothing tells where the next record begins, short of the head. */
		batch_put_note(batch, NOTE_SEEK,
			       (Note){ .subject = cursor->ring, .value = cursor->head });
		cursor->position = cursor->head;
		return;
	}

	room = buffer_extend(batch, sizeof(*room) + cursor->size);
	if (room) {
		*room = cursor->ring;
		ring_copy(&merge->rings->rings[cursor->ring], cursor->position, room + 1,
			  cursor->size);
	}
	cursor->position += cursor->size;
}

static const BatchItem *first_of(const MergeQueue *queue)
{
	return queue->taken < queue->items.size ?
		       (const BatchItem *)(queue->items.data + queue->taken) :
		       NULL;
}

static bool has_queued(const Merge *merge)
{
	return first_of(&merge->queues[0]) || first_of(&merge->queues[1]);
}

static bool has_more(const Merge *merge)
{
	return merge->n > 0 || has_queued(merge);
}

/* Returns whether it was the turn of a queue. */
static bool take_queued(Merge *merge, Buffer *batch)
{
	uint64_t earliest = merge->n > 0 ? merge->heap[0].time : UINT64_MAX;
	MergeQueue *next = NULL;
	size_t size;

	for (MergeQueue *queue = merge->queues; queue < merge->queues + N_MERGE_QUEUES; queue++) {
		const BatchItem *item = first_of(queue);

		if (item && (record_time(&item->header) < earliest || (!next && merge->n == 0))) {
			earliest = record_time(&item->header);
			next = queue;
		}
	}
	if (!next)
		return false;

	size = sizeof(uint64_t) + first_of(next)->header.size;
	buffer_put(batch, first_of(next), size);
	next->taken += size;
	return true;
}

bool merge_fill(Merge *merge, Buffer *batch, size_t size)
{
	while (has_more(merge) && batch->size < size) {
		if (has_queued(merge) && take_queued(merge, batch))
			continue;

		take(merge, &merge->heap[0], batch);
		if (!peek(merge, &merge->heap[0]))
			merge->heap[0] = merge->heap[--merge->n];
		sift_down(merge, 0);
	}

	return has_more(merge);
}
