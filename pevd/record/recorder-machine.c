/* SPDX-License-Identifier: GPL-2.0 */
#include "record/recorder-parts.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "base/clock.h"

/* In x86's boot parameters: who has loaded the kernel. */
#define LOADER_TYPE_OFFSET 0x210
#define LOADER_TYPE_KEXEC 0xd
/* More than a day is no time that a firmware has measured. */
#define MAX_POWER_ON_NS (86400 * NSEC_PER_SEC)

static const char *text_of(Arena *arena, const char *bytes)
{
	return bytes[0] ? arena_escape(arena, bytes) : NULL;
}

/*
 * The rest of the first line that begins with `prefix`, without separators and quotes. It reads no
 * further, since the kernel takes time to write out each CPU's part of /proc/cpuinfo.
 */
static const char *find_in_file(Arena *arena, const char *path, const char *prefix)
{
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *value = (char *)startswith(line, prefix);

		if (!value)
			continue;

		value += prefix[0] ? strspn(value, "\t :\"'") : 0;
		for (size_t n = strlen(value);
		     n > 0 && strchr(prefix[0] ? "\n \"'" : "\n ", value[n - 1]);)
			value[--n] = '\0';
		return text_of(arena, value);
	}

	return NULL;
}

static BootSystem describe_system(Arena *a, const struct utsname *names)
{
	return (BootSystem){
		.architecture = text_of(a, names->machine),
		/* arm64 has no name for it, but a number that tells models apart. */
		.cpu_model = find_in_file(a, "/proc/cpuinfo", "model name") ?:
				     find_in_file(a, "/proc/cpuinfo", "CPU part"),
		.cpus = sysconf(_SC_NPROCESSORS_ONLN),
		.memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(),
		.product = find_in_file(a, "/sys/class/dmi/id/product_name", "") ?:
				   find_in_file(a, "/sys/firmware/devicetree/base/model", ""),
		.kernel = text_of(a, names->release),
		.kernel_build = text_of(a, names->version),
		.cmdline = find_in_file(a, "/proc/cmdline", ""),
		.os = find_in_file(a, "/etc/os-release", "PRETTY_NAME=") ?:
			      find_in_file(a, "/usr/lib/os-release", "PRETTY_NAME="),
	};
}

static void add_soft_reboot(Boot *boot)
{
	RunningBoot running;
	sd_id128_t kernel;

	if (running_boot_read(RUNNING_BOOT_FILE, &running) == 0 && running.number > 0 &&
	    sd_id128_get_boot(&kernel) >= 0)
		boot->soft_reboot = (BootSoftReboot){
			true, arena_copy(&boot->arenas[PART_SUMMARY], SD_ID128_TO_STRING(kernel)),
			running.number, (int64_t)running.ordered ?: UNKNOWN, (int64_t)running.start
		};
}

void recorder_add_machine(Boot *boot)
{
	uint64_t uptime = clock_now(CLOCK_BOOTTIME), date = clock_now(CLOCK_REALTIME);
	Arena *arena = &boot->arenas[PART_SUMMARY];
	struct utsname names = {};
	sd_id128_t id;

	if (sd_id128_get_machine(&id) >= 0)
		boot->machine_id = arena_copy(arena, SD_ID128_TO_STRING(id));

	(void)uname(&names);
	boot->hostname = text_of(arena, names.nodename);
	boot->realtime = (int64_t)(date - MIN(date, uptime));
	boot->system = describe_system(arena, &names);
	add_soft_reboot(boot);
}

static bool came_by_kexec(void)
{
	CLEANUP(closep) int fd = open("/sys/kernel/boot_params/data", O_RDONLY | O_CLOEXEC);
	uint8_t type;

	return fd >= 0 && pread(fd, &type, 1, LOADER_TYPE_OFFSET) == 1 &&
	       type >> 4 == LOADER_TYPE_KEXEC;
}

/* After kexec or a soft reboot, systemd finds the times of an earlier boot. */
void recorder_add_power_on(const Recorder *rec, Boot *boot)
{
	uint64_t firmware, loader;

	if (!rec->wait.systemd || boot->soft_reboot.is_known ||
	    systemd_power_on(rec->wait.systemd, &firmware, &loader) < 0 ||
	    MAX(firmware, loader) > MAX_POWER_ON_NS || came_by_kexec())
		return;

	if (firmware > loader)
		boot->firmware = (int64_t)(firmware - loader);
	if (loader > 0)
		boot->loader = (int64_t)loader;
}
