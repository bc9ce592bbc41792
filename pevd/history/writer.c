/* SPDX-License-Identifier: GPL-2.0 */
#include "history/writer.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/file.h"
#include "history/dates.h"
#include "history/merge.h"
#include "history/pack.h"
#include "history/tidy.h"

/*
 * What a block may take. With what ext4 adds to each write, and the later rewriting, 288 of the first
 * come to under 15 MB. A boot has many more samples in its minutes, and all the initcalls.
 */
#define BUDGET (20 << 10)
#define BUDGET_CPUS 8
#define BOOT_BUDGET (96 << 10)

#define MAX_FILE_SIZE (2 << 20)
#define MAX_FILE_TIME (24 * 60 * NSEC_PER_MINUTE)
/* A file that grows fast gets its room ahead, so that a write need not change the disk's bitmaps. */
#define ROOM_AHEAD (256 << 10)

/* In a long chunk, minutes with no hit and under this many samples are joined. */
#define QUIET_SAMPLES 20
#define QUIET_CHUNK_SLICES 15
#define QUIET_GRAIN (21 * (int64_t)NSEC_PER_MINUTE / 2)

struct HistoryWriter {
	History *history;
	HistoryLimits limits;
};

int history_writer_new(const char *folder, HistoryLimits limits, HistoryWriter **out)
{
	CLEANUP(history_writer_freep) HistoryWriter *w = calloc(1, sizeof(*w));
	CLEANUP(closep) int fd = file_make_folder(folder, 0700);
	int r = !w ? -ENOMEM : fd < 0 ? fd : history_open(NULL, &w->history);

	if (r != 0)
		return r;

	w->limits = limits;
	w->history->dir_fd = index_open_folder(folder);
	if (w->history->dir_fd < 0)
		return w->history->dir_fd;
	if (flock(w->history->dir_fd, LOCK_EX) < 0)
		return negative_errno();

	*out = TAKE_PTR(w);
	return 0;
}

HistoryWriter *history_writer_free(HistoryWriter *w)
{
	if (w)
		history_free(w->history);
	free(w);
	return NULL;
}

/* The one with that boot's latest slice, or NULL. */
static Block *last_block(const History *h, const char *boot_id)
{
	const HistoryBoot *boot = history_boot(h, boot_id);
	Block *last = NULL;

	FOR_EACH(b, h->blocks)
		if (&h->boots.items[b->boot] == boot && b->from < b->to)
			last = b;

	return last;
}

static int read_totals(const History *h, const Block *b, HistoryEnd *out)
{
	CLEANUP(closep) int fd = index_open(h, &h->segments.items[b->segment]);
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	CLEANUP(buffer_clear) Buffer bytes = {};
	Reader parts[N_BLOCK_PARTS];
	int r = fd < 0 ? fd : index_read(fd, b, &bytes, parts) ?: index_unpack(h, b, parts, &c);

	if (r != 0)
		return r == -EBADMSG ? 0 : r;

	FOR_EACH(event, c->events)
		list_add(&out->arena, &out->events,
			 { arena_copy(&out->arena, event->name),
			   arena_copy(&out->arena, event->definition), event->flags,
			   event->total });
	return out->arena.error;
}

int history_writer_end(HistoryWriter *w, const char *boot_id, HistoryEnd *out)
{
	int r = index_scan(w->history);
	const Block *last = r < 0 ? NULL : last_block(w->history, boot_id);

	*out = (HistoryEnd){ .clock.offset = UNKNOWN };
	if (!last)
		return r;

	out->time = last->header.end;
	out->clock = (HistoryClock){ out->time, dates_offset_at(w->history, last, out->time) };
	return read_totals(w->history, last, out);
}

/* Fills `uses`. Returns whether any slice is left. */
static bool choose_slices(const HistoryChunk *c, int64_t from, uint8_t *uses)
{
	uint8_t samples[HISTORY_MAX_SLICES] = {};

	for (uint32_t i = 0; i < c->profile->entries.n; i++) {
		Entry e = profile_entry(c->profile, i);
		uint8_t *n = &samples[e.key.minute - 1];

		*n = MIN(*n + e.samples, QUIET_SAMPLES);
	}
	FOR_EACH(hit, c->hits)
		samples[hit->slice] = QUIET_SAMPLES;
	if (c->is_open)
		samples[c->slices.n - 1] = QUIET_SAMPLES;

	for (size_t i = 0; i < c->slices.n; i++)
		uses[i] = c->slices.items[i].start < from ? SLICE_SKIP :
			  samples[i] < QUIET_SAMPLES && c->slices.n > QUIET_CHUNK_SLICES ?
							    SLICE_JOIN :
							    SLICE_ALONE;

	return uses[c->slices.n - 1] != SLICE_SKIP;
}

static size_t budget_of(const HistoryChunk *c)
{
	if (c->slices.items[0].phase != PHASE_RUNTIME)
		return BOOT_BUDGET;

	return c->profile->n_cpus > BUDGET_CPUS ? 2 * BUDGET : BUDGET;
}

/* A file is removed whole, so it is kept small beside the limits. */
static bool can_go_on(const HistoryWriter *w, const Block *last, int64_t end)
{
	const History *h = w->history;
	const Segment *s = &h->segments.items[last->segment];

	return s->n_damaged + s->n_newer == 0 && !last->header.is_coarse &&
	       s->size < MIN(MAX_FILE_SIZE, w->limits.max_bytes / 8) &&
	       (uint64_t)(end - h->blocks.items[s->first_block].header.start) <=
		       MIN(MAX_FILE_TIME, w->limits.max_age_ns / 7);
}

/* Returns -EBADMSG if a block cannot be added to them. */
static int read_stacks(const History *h, const Segment *s, Stacks *out)
{
	CLEANUP(closep) int fd = index_open(h, s);
	CLEANUP(buffer_clear) Buffer bytes = {};
	int r = fd < 0 ? fd : stacks_init(out);

	for (uint32_t i = 0; i < s->n_blocks && r == 0; i++) {
		Reader parts[N_BLOCK_PARTS];

		r = index_read(fd, &h->blocks.items[s->first_block + i], &bytes, parts) ?:
			    stacks_unpack(out, parts[BLOCK_STACKS]);
	}
	if (r != 0)
		return r;

	return stacks_are_whole(out) && out->profile->stacks.n < STACKS_MAX_FRAMES / 4 &&
			       out->profile->strings.bytes.size < STACKS_MAX_NAME_BYTES / 2 ?
		       0 :
		       -EBADMSG;
}

static int write_block(int fd, uint64_t offset, const Buffer *block)
{
	if (lseek(fd, (off_t)offset, SEEK_SET) < 0)
		return negative_errno();

	return file_write_fd(fd, block->data, block->size) ?:
		       fdatasync(fd) < 0		   ? negative_errno() :
							     0;
}

static int extend_file(const Segment *s, const Buffer *block)
{
	CLEANUP(closep) int fd = openat(s->dir_fd, s->name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
	uint64_t offset = block_round_up(s->size);
	int r;

	if (fd < 0)
		return negative_errno();

	if (block->size >= BUDGET && offset + block->size > s->room)
		(void)fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, ROOM_AHEAD);

	r = write_block(fd, offset, block);
	return r < 0 && ftruncate(fd, (off_t)s->size) < 0 ? negative_errno() : r;
}

static int begin_file(const History *h, const char *boot_id, const Buffer *block)
{
	CLEANUP(closep) int fd = -1;
	char name[HISTORY_NAME_SIZE];
	uint64_t number = 1;
	int r;

	FOR_EACH(s, h->segments)
		number = strtoull(s->name, NULL, 10) + 1;
	if (number > HISTORY_MAX_FILE_NUMBER)
		return -EOVERFLOW;

	snprintf(name, sizeof(name), HISTORY_NAME_FORMAT, number, boot_id);
	fd = openat(h->dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	r = write_block(fd, 0, block);
	if (r == 0 && fsync(h->dir_fd) < 0 && errno != EINVAL)
		r = negative_errno();
	if (r < 0)
		(void)unlinkat(h->dir_fd, name, 0);
	return r;
}

static int store(HistoryWriter *w, const Block *last, HistoryChunk *c)
{
	const Segment *s = last ? &w->history->segments.items[last->segment] : NULL;
	CLEANUP(stacks_clear) Stacks stacks = {};
	CLEANUP(buffer_clear) Buffer block = {};
	int r = s && can_go_on(w, last, block_header_of(c).end) ?
			read_stacks(w->history, s, &stacks) :
			-EBADMSG;

	if (r == -EBADMSG) {
		s = NULL;
		stacks_clear(&stacks);
		r = stacks_init(&stacks);
	}

	r = r ?: chunk_pack(c, stacks.profile, budget_of(c), false, &block);
	if (r < 0)
		return r;

	return s ? extend_file(s, &block) : begin_file(w->history, c->boot_id, &block);
}

int history_writer_append(HistoryWriter *w, const HistoryChunk *chunk)
{
	CLEANUP(merger_clear) Merger m = {};
	uint8_t uses[HISTORY_MAX_SLICES];
	BlockHeader header;
	Block *last;
	int r = chunk_check(chunk) ?: index_scan(w->history);

	if (r < 0 || chunk->slices.n == 0)
		return r;

	header = block_header_of(chunk);
	last = last_block(w->history, chunk->boot_id);
	if (!choose_slices(chunk, index_follow(last, &header), uses))
		return 0;

	r = merger_init(&m, chunk->boot_id, QUIET_GRAIN);
	r = r ?: merger_add(&m, chunk, uses) ?: merger_add_samples(&m, chunk);
	if (r != 0)
		return r;

	m.chunk->is_open = chunk->is_open;
	return store(w, last, m.chunk);
}

int history_writer_tidy(HistoryWriter *w, const char *running_boot_id)
{
	return index_scan(w->history) ?: tidy(w->history, w->limits, running_boot_id);
}
