/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/merge.h"

void merge_clear(Merge *merge)
{
	free(merge->cursors);
	free(merge->ranks);
	for (size_t i = 0; i < N_MERGE_QUEUES; i++)
		buffer_clear(&merge->queues[i].items);
	*merge = (Merge){};
}

int merge_begin(Merge *merge, const Rings *rings, const uint64_t *positions)
{
	merge_clear(merge);
	merge->rings = rings;
	merge->cursors = calloc(rings->n, sizeof(*merge->cursors));
	merge->ranks = calloc(rings->n, sizeof(*merge->ranks));
	if (!merge->cursors || !merge->ranks)
		return -ENOMEM;

	for (uint32_t i = 0; i < rings->n; i++)
		if (rings->rings[i].control)
			merge->cursors[merge->n++] = (MergeCursor){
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

static MergeRank rank_of(MergeCursor *cursor)
{
	return (MergeRank){ MIN(cursor->time, UINT64_MAX - 1), cursor };
}

/* Returns the winner of all below match `k`. */
static MergeRank play(Merge *merge, size_t k)
{
	MergeRank left, right;

	if (k >= merge->n)
		return rank_of(&merge->cursors[k - merge->n]);

	left = play(merge, 2 * k);
	right = play(merge, 2 * k + 1);
	merge->ranks[k] = right.time < left.time ? left : right;
	return right.time < left.time ? right : left;
}

/* After the winner has moved on: it meets again those whom it had beaten. */
static void replay(Merge *merge, MergeRank rank)
{
	MergeRank *ranks = merge->ranks;

	for (size_t k = (merge->n + (rank.cursor - merge->cursors)) / 2; k > 0; k /= 2)
		if (ranks[k].time < rank.time) {
			MergeRank winner = ranks[k];

			ranks[k] = rank;
			rank = winner;
		}

	ranks[0] = rank;
}

void merge_start(Merge *merge, uint64_t now)
{
	uint32_t n = merge->n;

	merge->until = now;
	merge->n = 0;

	for (uint32_t i = 0; i < n; i++) {
		MergeCursor cursor = merge->cursors[i];

		cursor.head = ring_head(&merge->rings->rings[cursor.ring]);
		if (peek(merge, &cursor))
			merge->cursors[merge->n++] = cursor;
	}

	merge->ranks[0] = merge->n > 0 ? play(merge, 1) : (MergeRank){ .time = UINT64_MAX };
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
	return merge->ranks[0].time != UINT64_MAX || has_queued(merge);
}

/* Returns whether it was the turn of a queue. */
static bool take_queued(Merge *merge, Buffer *batch)
{
	uint64_t earliest = merge->ranks[0].time;
	MergeQueue *next = NULL;
	size_t size;

	for (MergeQueue *queue = merge->queues; queue < merge->queues + N_MERGE_QUEUES; queue++) {
		const BatchItem *item = first_of(queue);

		if (item &&
		    (record_time(&item->header) < earliest || (!next && earliest == UINT64_MAX))) {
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
		MergeCursor *cursor = merge->ranks[0].cursor;

		if (has_queued(merge) && take_queued(merge, batch))
			continue;

		take(merge, cursor, batch);
		replay(merge,
		       peek(merge, cursor) ? rank_of(cursor) : (MergeRank){ UINT64_MAX, cursor });
	}

	return has_more(merge);
}
