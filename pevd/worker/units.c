/* SPDX-License-Identifier: GPL-2.0 */
/* pevd-units saves when the initramfs's units started, just before switch-root. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "system/units.h"

#define TEMPORARY_FILE INITRD_UNITS_FILE ".new"
#define PATIENCE_NS (4 * NSEC_PER_SEC)

static int run(void)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(units_clear) Units units = {};
	int r;

	units_init(&units);
	units.deadline = clock_now(CLOCK_MONOTONIC) + PATIENCE_NS;
	r = systemd_connect(&bus) ?: units_load(&units, bus);
	/* It is what starts the switch, once everything else is done. */
	if (r == 0)
		r = units_mark_critical(&units, bus, "initrd-cleanup.service", 1, UINT64_MAX);
	if (r < 0)
		log_warning_errno(
			r, "Cannot ask systemd for all of its units, so some starts are unknown");

	/* Nobody else will be left to say when this one ended. */
	for (uint32_t i = 0; i < pool_size(&units.names); i++)
		if (streq(pool_get(&units.names, i), "pevd-units.service"))
			units_at(&units, i)->end = clock_now(CLOCK_MONOTONIC);

	units_encode(&units, &text);
	r = text.error ?:
			 file_write(AT_FDCWD, TEMPORARY_FILE, O_CREAT | O_TRUNC,
				    (const char *)text.data);
	if (r == 0 && rename(TEMPORARY_FILE, INITRD_UNITS_FILE) < 0)
		r = negative_errno();

	return r < 0 ? log_error_errno(r, "Cannot write " INITRD_UNITS_FILE) : 0;
}

static const char help[] =
	"Usage: pevd-units\n"
	"\n"
	"Saves the initramfs's unit times. pevd-units.service runs it; see pevd(8).";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
