/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/reading-format.h"

#define FILE_FORMAT "pevd-summary"
#define FILE_VERSION 2
#define BOOT_ID_BYTES 16

int reading_init(Reading *reading, uint32_t n)
{
	reading->events = calloc(n + 1, sizeof(*reading->events));
	if (!reading->events)
		return -ENOMEM;

	for (; reading->n < n; reading->n++) {
		ranking_init(&reading->events[reading->n].tasks);
		ranking_init(&reading->events[reading->n].units);
	}
	return 0;
}

void reading_clear(Reading *reading)
{
	for (uint32_t i = 0; i < reading->n; i++) {
		ranking_clear(&reading->events[i].tasks);
		ranking_clear(&reading->events[i].units);
	}
	free(reading->events);
	*reading = (Reading){};
}

static void put_ranking(const Ranking *ranking, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer rows = {};

	ranking_encode(ranking, &rows);
	out->error = out->error ?: rows.error;
	buffer_put_blob(out, rows.data, rows.size);
}

static int get_ranking(Ranking *ranking, Reader *in)
{
	Reader rows = reader_blob(in);

	return ranking_decode(ranking, &rows);
}

void reading_encode(const Reading *reading, const uint8_t boot_id[16], Buffer *out)
{
	buffer_put_string(out, FILE_FORMAT);
	buffer_put_u64(out, FILE_VERSION);
	buffer_put(out, boot_id, BOOT_ID_BYTES);
	buffer_put_u64(out, reading->time);

	for (uint32_t i = 0; i < reading->n; i++) {
		const EventReading *event = &reading->events[i];

		buffer_put_string(out, event->name);
		buffer_put_u64(out, event->count);
		buffer_put_u64(out, event->samples);
		buffer_put_u64(out, event->lost);
		put_ranking(&event->tasks, out);
		put_ranking(&event->units, out);
	}
}

int reading_decode(Reading *reading, const uint8_t boot_id[16], Reader in)
{
	uint8_t stored_id[BOOT_ID_BYTES];
	uint64_t version = streq(reader_string(&in), FILE_FORMAT) ? reader_u64(&in) : 0;

	if (version < 1 || version > FILE_VERSION)
		return -EBADMSG;

	reading->lacks_units = version == 1;
	reader_get(&in, stored_id, sizeof(stored_id));
	reading->time = reader_u64(&in);
	if (!in.error && memcmp(stored_id, boot_id, sizeof(stored_id)) != 0)
		return -ESTALE;

	/* Events may have been added since. */
	for (uint32_t i = 0; i < reading->n && in.left > 0; i++) {
		EventReading *event = &reading->events[i];
		int r;

		if (!streq(reader_string(&in), event->name))
			return -EBADMSG;

		event->count = reader_u64(&in);
		event->samples = reader_u64(&in);
		event->lost = reader_u64(&in);
		r = get_ranking(&event->tasks, &in);
		if (r == 0 && !reading->lacks_units)
			r = get_ranking(&event->units, &in);
		if (r < 0)
			return r;
	}

	return in.error || in.left > 0 ? -EBADMSG : 0;
}
