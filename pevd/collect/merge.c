/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/merge.h"

void merge_clear(Merge *merge)
{
	free(merge->heap);
	buffer_clear(&merge->others);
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

static void sift_down(Merge *merge, uint32_t i)
{
	MergeCursor *heap = merge->heap;

	for (uint32_t child; (child = 2 * i + 1) < merge->n; i = child) {
		MergeCursor parent = heap[i];

		if (child + 1 < merge->n && heap[child + 1].time < heap[child].time)
			child++;
		if (parent.time <= heap[child].time)
			break;

		heap[i] = heap[child];
		heap[child] = parent;
	}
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
	void *room;

	if (cursor->size == 0) {
		/* Nothing tells where the next record begins, short of the head. */
		batch_put_note(batch, NOTE_SEEK,
			       (Note){ .subject = cursor->ring, .value = cursor->head });
		cursor->position = cursor->head;
		return;
	}

	buffer_put_u64(batch, cursor->ring);
	room = buffer_extend(batch, cursor->size);
	if (room)
		ring_copy(&merge->rings->rings[cursor->ring], cursor->position, room, cursor->size);
	cursor->position += cursor->size;
}

static bool has_more(const Merge *merge)
{
	return merge->n > 0 || merge->others_taken < merge->others.size;
}

/* Returns whether it was the turn of one. */
static bool take_other(Merge *merge, Buffer *batch)
{
	const BatchItem *item;
	uint64_t time;
	size_t size;

	if (merge->others_taken == merge->others.size)
		return false;

	item = (const BatchItem *)(merge->others.data + merge->others_taken);
	memcpy(&time, (const uint8_t *)&item->header + record_time_offset(&item->header),
	       sizeof(time));
	if (merge->n > 0 && merge->heap[0].time <= time)
		return false;

	size = sizeof(item->ring) + item->header.size;
	buffer_put(batch, item, size);
	merge->others_taken += size;
	return true;
}

bool merge_fill(Merge *merge, Buffer *batch, size_t size)
{
	while (has_more(merge) && batch->size < size) {
		if (take_other(merge, batch))
			continue;

		take(merge, &merge->heap[0], batch);
		if (!peek(merge, &merge->heap[0]))
			merge->heap[0] = merge->heap[--merge->n];
		sift_down(merge, 0);
	}

	return has_more(merge);
}
