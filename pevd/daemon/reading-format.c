/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/reading-format.h"

#define FILE_FORMAT "pevd-summary"
#define FILE_VERSION 1
#define BOOT_ID_BYTES 16

int reading_init(Reading *reading, uint32_t n)
{
	reading->events = calloc(n + 1, sizeof(*reading->events));
	if (!reading->events)
		return -ENOMEM;

	while (reading->n < n)
		ranking_init(&reading->events[reading->n++].tasks);
	return 0;
}

void reading_clear(Reading *reading)
{
	for (uint32_t i = 0; i < reading->n; i++)
		ranking_clear(&reading->events[i].tasks);
	free(reading->events);
	*reading = (Reading){};
}

void reading_encode(const Reading *reading, const uint8_t boot_id[16], Buffer *out)
{
	buffer_put_string(out, FILE_FORMAT);
	buffer_put_u64(out, FILE_VERSION);
	buffer_put(out, boot_id, BOOT_ID_BYTES);
	buffer_put_u64(out, reading->time);

	for (uint32_t i = 0; i < reading->n; i++) {
		const EventReading *event = &reading->events[i];
		CLEANUP(buffer_clear) Buffer tasks = {};

		ranking_encode(&event->tasks, &tasks);
		out->error = out->error ?: tasks.error;

		buffer_put_string(out, event->name);
		buffer_put_u64(out, event->count);
		buffer_put_u64(out, event->samples);
		buffer_put_u64(out, event->lost);
		buffer_put_blob(out, tasks.data, tasks.size);
	}
}

int reading_decode(Reading *reading, const uint8_t boot_id[16], Reader in)
{
	uint8_t stored_id[BOOT_ID_BYTES];

	if (!streq(reader_string(&in), FILE_FORMAT) || reader_u64(&in) != FILE_VERSION)
		return -EBADMSG;

	reader_get(&in, stored_id, sizeof(stored_id));
	reading->time = reader_u64(&in);
	if (!in.error && memcmp(stored_id, boot_id, sizeof(stored_id)) != 0)
		return -ESTALE;

	/* Events may have been added since. */
	for (uint32_t i = 0; i < reading->n && in.left > 0; i++) {
		EventReading *event = &reading->events[i];
		Reader tasks;
		int r;

		if (!streq(reader_string(&in), event->name))
			return -EBADMSG;

		event->count = reader_u64(&in);
		event->samples = reader_u64(&in);
		event->lost = reader_u64(&in);
		tasks = reader_blob(&in);
		r = ranking_decode(&event->tasks, &tasks);
		if (r < 0)
			return r;
	}

	return in.error || in.left > 0 ? -EBADMSG : 0;
}
