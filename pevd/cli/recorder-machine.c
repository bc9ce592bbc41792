/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/recorder.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

/* What is not known is left out. */
static bool set_text(json_object *to, const char *key, const char *bytes)
{
	CLEANUP(freep) char *text = bytes && bytes[0] ? text_escape(bytes) : NULL;

	if (text)
		json_set_string(to, key, text);
	return text;
}

/* The rest of the first line that begins with `prefix`, without separators and quotes. */
static bool set_from_file(json_object *to, const char *key, const char *path, const char *prefix)
{
	CLEANUP(buffer_clear) Buffer file = {};
	char *rest = file_read(AT_FDCWD, path, &file) == 0 ? (char *)file.data : NULL;

	while (rest) {
		char *value = (char *)startswith(strsep(&rest, "\n"), prefix);
		size_t n;

		if (!value)
			continue;

		value += prefix[0] ? strspn(value, "\t :\"'") : 0;
		for (n = strlen(value); n > 0 && strchr(prefix[0] ? " \"'" : " ", value[n - 1]);)
			value[--n] = '\0';
		return set_text(to, key, value);
	}

	return false;
}

static void add_system(json_object *system, const struct utsname *names)
{
	set_text(system, "architecture", names->machine);

	/* arm64 has no name for it, but a number that tells models apart. */
	if (!set_from_file(system, "cpu_model", "/proc/cpuinfo", "model name"))
		set_from_file(system, "cpu_model", "/proc/cpuinfo", "CPU part");
	json_set_number(system, "cpus", sysconf(_SC_NPROCESSORS_ONLN));
	json_set_number(system, "memory_bytes", (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize());

	if (!set_from_file(system, "product", "/sys/class/dmi/id/product_name", ""))
		set_from_file(system, "product", "/sys/firmware/devicetree/base/model", "");

	set_text(system, "kernel", names->release);
	set_text(system, "kernel_build", names->version);
	set_from_file(system, "cmdline", "/proc/cmdline", "");
	if (!set_from_file(system, "os", "/etc/os-release", "PRETTY_NAME="))
		set_from_file(system, "os", "/usr/lib/os-release", "PRETTY_NAME=");
}

void recorder_add_machine(json_object *record)
{
	uint64_t uptime = clock_now(CLOCK_BOOTTIME), date = clock_now(CLOCK_REALTIME);
	struct utsname names = {};
	sd_id128_t id;

	if (sd_id128_get_machine(&id) >= 0)
		json_set_string(record, "machine_id", SD_ID128_TO_STRING(id));

	(void)uname(&names);
	set_text(record, "hostname", names.nodename);
	json_set_number(record, "realtime_ns", date > uptime ? date - uptime : 0);
	add_system(json_set(record, "system", json_object_new_object()), &names);
}
