/* SPDX-License-Identifier: GPL-2.0 */
/*
 * read-summary BOOT_ID EVENT...: loads the summary in the current folder, and prints its time, each
 * event's count and each task's and unit's weight. It fails unless a file of the current version
 * is written again as it was.
 */
#include <fcntl.h>
#include <systemd/sd-id128.h>

#include "base/file.h"
#include "base/log.h"
#include "daemon/reading-format.h"

static void print_event(const EventReading *event)
{
	printf("%s %ju\n", event->name, (uintmax_t)event->count);
	for (uint32_t i = 0; i < ranking_size(&event->tasks); i++)
		printf("%s %ju %s\n", event->name, (uintmax_t)ranking_weight(&event->tasks, i),
		       ranking_name(&event->tasks, i));
	for (uint32_t i = 0; i < ranking_size(&event->units); i++)
		printf("%s unit %ju %s\n", event->name, (uintmax_t)ranking_weight(&event->units, i),
		       ranking_name(&event->units, i));
}

static int run(const char *boot_id, char **names, uint32_t n)
{
	CLEANUP(reading_clear) Reading reading = {};
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(buffer_clear) Buffer again = {};
	sd_id128_t id = {};
	int r = sd_id128_from_string(boot_id, &id) ?: reading_init(&reading, n);

	for (uint32_t i = 0; i < reading.n; i++)
		reading.events[i].name = names[i];
	if (r == 0)
		r = file_read(AT_FDCWD, "summary", &file);
	if (r == 0)
		r = reading_decode(&reading, id.bytes, reader_of(file.data, file.size));
	if (r != 0)
		return log_error_errno(r, "Cannot load the summary");

	reading_encode(&reading, id.bytes, &again);
	if (!reading.lacks_units &&
	    (again.size != file.size || memcmp(again.data, file.data, file.size) != 0))
		return log_error(-EBADMSG, "It is not written as it was read.");

	printf("%ju\n", (uintmax_t)reading.time);
	for (uint32_t i = 0; i < reading.n; i++)
		print_event(&reading.events[i]);
	return 0;
}

int main(int argc, char *argv[])
{
	return argc > 1 && run(argv[1], argv + 2, argc - 2) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
