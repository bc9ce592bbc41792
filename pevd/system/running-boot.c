/* SPDX-License-Identifier: GPL-2.0 */
#include "system/running-boot.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/peer.h"

#define NEXT_BOOT_FILE PEVD_RUNTIME_DIR "/next-boot"
#define MAX_SIZE 256
#define N_NUMBERS 5
/* systemd is at its busiest, for it is starting the first units. */
#define PATIENCE_NS (15 * NSEC_PER_SEC)

int running_boot_read(const char *path, RunningBoot *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = file_read_at_most(AT_FDCWD, path, MAX_SIZE, &text);
	uint64_t numbers[N_NUMBERS];
	char *rest;

	*out = (RunningBoot){};
	if (r < 0)
		return r;
	if (strspn((char *)text.data, "0123456789abcdef") != BOOT_ID_SIZE - 1)
		return -EBADMSG;

	rest = (char *)text.data + BOOT_ID_SIZE - 1;
	for (size_t i = 0; i < N_NUMBERS; i++)
		if (*rest != ' ' || (numbers[i] = strtoull(rest, &rest, 10)) > INT64_MAX / 8)
			return -EBADMSG;

	*out = (RunningBoot){ "", numbers[0], numbers[1], numbers[2], numbers[3], numbers[4] };
	memcpy(out->id, text.data, BOOT_ID_SIZE - 1);
	return 0;
}

/* It fills in the ID. */
static int save(const char *path, RunningBoot *boot)
{
	char text[MAX_SIZE];
	sd_id128_t kernel;
	int r = sd_id128_get_boot(&kernel);

	if (r < 0)
		return r;

	boot_id_of_soft_reboot(SD_ID128_TO_STRING(kernel), boot->number, boot->id);
	return file_replace(path, text,
			    sprintf(text, "%s %" PRIu32 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d\n",
				    boot->id, boot->number, boot->ordered, boot->start,
				    boot->suspended, boot->is_untimed));
}

int running_boot_begin(RunningBoot *out)
{
	*out = (RunningBoot){};
	return save(RUNNING_BOOT_FILE, out);
}

int running_boot_announce(void)
{
	RunningBoot last;

	return running_boot_read(RUNNING_BOOT_FILE, &last) ?:
		       save(NEXT_BOOT_FILE, &(RunningBoot){ .number = last.number + 1,
							    .start = clock_now(CLOCK_BOOTTIME),
							    .suspended = clock_time_suspended(),
							    .is_untimed = true });
}

/* Leaves it as it is unless systemd has counted another number of them. */
static int ask_systemd(RunningBoot *boot)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	uint64_t ordered, start, suspended = clock_time_suspended();
	int r = peer_connect(SYSTEMD_SOCKET, &bus) ?: peer_await(bus, PATIENCE_NS);

	if (r == 0)
		r = sd_bus_set_method_call_timeout(bus, PATIENCE_NS / 1000);
	if (r >= 0)
		r = systemd_soft_reboots(bus);
	if (r <= 0 || (uint32_t)r == boot->number)
		return MIN(r, 0);

	if (systemd_soft_reboot_marks(bus, &ordered, &start) < 0)
		return -EIO;

	/* For one that runs no jobs, systemd 256 and 257 have the time of an earlier one. */
	ordered = ordered + suspended > boot->start && ordered != 0 ? ordered + suspended : 0;
	*boot = (RunningBoot){ "", r, ordered, start + suspended, suspended, false };
	return save(RUNNING_BOOT_FILE, boot);
}

/* One that was announced has come, even if systemd does not count it or does not answer. */
int running_boot_update(RunningBoot *out)
{
	RunningBoot next;
	int r;

	(void)running_boot_read(NEXT_BOOT_FILE, &next);
	(void)running_boot_read(RUNNING_BOOT_FILE, out);
	r = ask_systemd(out);
	if (next.number <= out->number)
		return r;

	*out = next;
	return save(RUNNING_BOOT_FILE, out);
}

int running_boot_marks(sd_bus *bus, BootMarks *out)
{
	uint64_t usec = 0, start;
	RunningBoot boot;
	int r = systemd_boot_marks(bus, out);

	if (r < 0 || running_boot_read(RUNNING_BOOT_FILE, &boot) < 0 || boot.number == 0)
		return r;

	out->initrd = 0;
	if (!boot.is_untimed)
		return 0;

	r = sd_bus_get_property_trivial(bus, SYSTEMD, DEFAULT_TARGET_PATH, SYSTEMD_UNIT,
					"ActiveEnterTimestampMonotonic", NULL, 't', &usec);
	start = boot.start - boot.suspended;
	*out = (BootMarks){ .userspace = start, .finish = usec * 1000 > start ? usec * 1000 : 0 };
	return MIN(r, 0);
}
