/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/rare-log.h"

void rare_log_clear(RareLog *log)
{
	buffer_clear(&log->items);
}

Reader rare_log_walk(const RareLog *log)
{
	return reader_of(log->items.data, log->items.size);
}

bool rare_log_next(Reader *walk, RareHit *out)
{
	out->sequence = reader_u64(walk);
	out->time = reader_u64(walk);
	out->cpu = reader_u64(walk);
	out->raw = reader_blob(walk);

	return !walk->error;
}

static void drop_older_half(RareLog *log)
{
	Reader walk = rare_log_walk(log);
	RareHit hit;

	while (walk.left > RARE_LOG_MAX_BYTES / 2 && rare_log_next(&walk, &hit))
		log->first = hit.sequence + 1;

	memmove(log->items.data, walk.data, walk.left);
	log->items.size = walk.left;
}

int rare_log_add(RareLog *log, uint64_t time, uint32_t cpu, const void *raw, size_t size)
{
	if (log->items.size > RARE_LOG_MAX_BYTES)
		drop_older_half(log);

	buffer_put_u64(&log->items, log->end++);
	buffer_put_u64(&log->items, time);
	buffer_put_u64(&log->items, cpu);
	buffer_put_blob(&log->items, raw, size);

	return log->items.error;
}

void rare_log_encode(const RareLog *log, Buffer *out)
{
	buffer_put_u64(out, log->first);
	buffer_put_u64(out, log->end);
	buffer_put_blob(out, log->items.data, log->items.size);
}

static bool is_whole(const RareLog *log)
{
	uint64_t next = log->first;
	RareHit hit;

	for (Reader walk = rare_log_walk(log); walk.left > 0; next++)
		if (!rare_log_next(&walk, &hit) || hit.sequence != next)
			return false;

	return next == log->end;
}

int rare_log_decode(RareLog *log, Reader *in)
{
	Reader items;

	log->first = reader_u64(in);
	log->end = reader_u64(in);
	items = reader_blob(in);
	buffer_put(&log->items, items.data, items.left);

	if (in->error || log->items.error)
		return in->error ?: log->items.error;

	return is_whole(log) ? 0 : -EBADMSG;
}
