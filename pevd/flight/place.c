/* SPDX-License-Identifier: GPL-2.0 */
#include "flight/place.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "symbols/sysroot.h"
#include "system/cpus.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
#define REGION_NAME "pevd"

#ifdef __x86_64__
#define HAS_MEMMAP true
#else
#define HAS_MEMMAP false
#endif

typedef struct Range {
	uint64_t start, end;
} Range;

/* The top level of /proc/iomem, which on x86 is the firmware's map as memmap= has changed it. */
typedef struct MemoryMap {
	LIST(Range) ram, reserved;
	Arena arena;
} MemoryMap;

static void memory_map_clear(MemoryMap *map)
{
	arena_clear(&map->arena);
}

static int read_system_file(Buffer *out, const char *name)
{
	char path[PATH_MAX];

	return file_read(AT_FDCWD, sysroot_path(path, "%s", name), out);
}

/* A line is as in "20000000-203fffff : Reserved". Only root sees other numbers than 0. */
static int memory_map_read(MemoryMap *map)
{
	CLEANUP(buffer_clear) Buffer text = {};
	int r = read_system_file(&text, "/proc/iomem");

	for (char *rest = (char *)text.data, *line; r == 0 && (line = strsep(&rest, "\n"));) {
		Range range = { .start = line[0] == ' ' ? 0 : strtoull(line, &line, 16) };

		range.end = line[0] == '-' ? strtoull(line + 1, &line, 16) + 1 : 0;
		if (range.end > 1 && streq(line, " : System RAM"))
			list_add(&map->arena, &map->ram, range);
		if (range.end > 1 && strcasecmp(line, " : Reserved") == 0)
			list_add(&map->arena, &map->reserved, range);
	}

	return r ?: map->arena.error ?: map->ram.n > 0 ? 0 : -EACCES;
}

static bool holds(Range range, FlightPlace place)
{
	return place.address >= range.start && place.address + place.size <= range.end;
}

static bool is_ram(const MemoryMap *map, FlightPlace place)
{
	FOR_EACH(range, map->ram)
		if (holds(*range, place))
			return true;

	return false;
}

static bool is_reserved(const MemoryMap *map, FlightPlace place)
{
	FOR_EACH(range, map->reserved)
		if (holds(*range, place))
			return true;

	return false;
}

/* memmap= reserves a device's registers as readily as RAM, and reading those can do harm. */
static bool lies_within_ram(const MemoryMap *map, FlightPlace place)
{
	return place.address > 0 && is_ram(map, (FlightPlace){ place.address - 1, 1 }) &&
	       is_ram(map, (FlightPlace){ place.address + place.size, 1 });
}

/*
 * Firmware and boot loaders take memory from the ends of a range, and most stay below 4 GiB. The kernel is
 * unpacked at 16 MiB, and GRUB puts the initramfs below 896 MiB or at the top. So the first of these that
 * has RAM all around it is one that nothing else uses.
 */
static bool choose_address(const MemoryMap *map, FlightPlace *place)
{
	static const struct {
		uint64_t address, margin;
	} choices[] = {
		{ 4 * GIB + 256 * MIB, 256 * MIB },
		{ GIB + 256 * MIB, 256 * MIB },
		{ 512 * MIB, 256 * MIB },
		{ 256 * MIB, 128 * MIB },
		{ 160 * MIB, 64 * MIB },
	};

	for (size_t i = 0; i < ELEMENTSOF(choices); i++) {
		place->address = choices[i].address;
		if (is_ram(map, (FlightPlace){ place->address - choices[i].margin,
					       place->size + 2 * choices[i].margin }))
			return true;
	}

	/* Elsewhere than on a PC, as in some virtual machines, RAM can begin anywhere. */
	FOR_EACH(range, map->ram) {
		place->address = (range->start / (256 * MIB) + 2) * 256 * MIB;
		if (holds(*range, (FlightPlace){ place->address, place->size + 256 * MIB }))
			return true;
	}

	return false;
}

/* The kernel gives a lane to each CPU that is present. */
static int choose_size(uint64_t *out)
{
	CLEANUP(buffer_clear) Buffer text = {}, cpus = {};
	int r = read_system_file(&text, "/sys/devices/system/cpu/present") ?:
			cpus_parse((const char *)text.data, &cpus);
	uint64_t mib = 2 + (cpus.size / sizeof(uint32_t) + 1) / 2;

	*out = MIN(MAX(mib, 4U) * MIB, FLIGHT_MAX_SIZE);
	return r < 0 ? log_error_errno(r, "Cannot count the CPUs") : 0;
}

static void put_memmap(Buffer *out, FlightPlace place)
{
	uint64_t size = place.size / (place.size % MIB ? KIB : MIB);
	char unit = place.size % MIB ? 'K' : 'M';

	buffer_printf(out,
		      "memmap=%" PRIu64 "%c$%#" PRIx64 " " FLIGHT_PARAMETER "=%" PRIu64
		      "%c@%#" PRIx64,
		      size, unit, place.address, size, unit, place.address);
}

/* Returns false unless the command line reserves a region of this name. */
static bool put_named_again(Buffer *out, char *cmdline, const char *name)
{
	for (const char *value; (value = cmdline_next_value(&cmdline, "reserve_mem"));)
		if (strchr(value, ':') && streq(strrchr(value, ':') + 1, name)) {
			buffer_printf(out, "reserve_mem=%s " FLIGHT_PARAMETER "=%s", value, name);
			return true;
		}

	return false;
}

int flight_place_parameters(Buffer *out)
{
	CLEANUP(buffer_clear) Buffer line = {};
	CLEANUP(freep) char *copy = NULL;
	CLEANUP(memory_map_clear) MemoryMap map = {};
	const char *in_use;
	FlightPlace place;
	int r = read_system_file(&line, "/proc/cmdline");

	if (r < 0)
		return log_error_errno(r, "Cannot read /proc/cmdline");

	copy = strdup((const char *)line.data);
	if (!copy)
		return log_oom();

	in_use = flight_parameter(copy);
	if (in_use && put_named_again(out, (char *)line.data, in_use))
		return 0;

	r = HAS_MEMMAP ? memory_map_read(&map) : 0;
	if (r < 0)
		return log_error_errno(
			r, "Cannot read the addresses in /proc/iomem, which takes root");
	if (in_use && flight_place_parse(in_use, &place) && is_reserved(&map, place) &&
	    lies_within_ram(&map, place)) {
		put_memmap(out, place);
		return 0;
	}

	r = choose_size(&place.size);
	if (r == 0 && choose_address(&map, &place))
		put_memmap(out, place);
	else if (r == 0)
		buffer_printf(out,
			      "reserve_mem=%" PRIu64 "M:2M:" REGION_NAME " " FLIGHT_PARAMETER
			      "=" REGION_NAME,
			      place.size / MIB);
	return r;
}

static int check_place(FlightPlace place, Why *why)
{
	CLEANUP(memory_map_clear) MemoryMap map = {};
	int r = memory_map_read(&map);

	if (r < 0)
		return why_set(why, r, "/proc/iomem cannot be read: %s", strerror(-r));
	if (!is_reserved(&map, place))
		return why_set(why, -EFAULT, "no memmap= has reserved it, as /proc/iomem shows");
	if (!lies_within_ram(&map, place))
		return why_set(why, -EFAULT, "it may be no RAM, for there is none on both sides");

	return 0;
}

static int read_more(int fd, FlightPlace place, size_t size, Buffer *out)
{
	while (out->size < size) {
		size_t done = out->size;
		void *room = buffer_extend(out, size - done);
		ssize_t n = room ? pread(fd, room, size - done, (off_t)(place.address + done)) : 0;

		if (n <= 0)
			return n < 0 ? negative_errno() : out->error ?: -EIO;
		out->size = done + n;
	}

	return 0;
}

int flight_place_read(FlightPlace place, Buffer *out, Why *why)
{
	CLEANUP(closep) int fd = -1;
	char path[PATH_MAX];
	int r = check_place(place, why);

	if (r < 0)
		return r;

	fd = open(sysroot_path(path, "/dev/mem"), O_RDONLY | O_CLOEXEC);
	r = fd < 0 ? negative_errno() : read_more(fd, place, sizeof(FlightHeader), out);
	if (r == 0 && flight_has_magic((const FlightHeader *)out->data))
		r = read_more(fd, place, place.size, out);

	if (r == -ENOENT || r == -ENXIO)
		return why_set(why, r, "this kernel has neither a flight recorder nor /dev/mem");
	if (r == -EPERM)
		return why_set(why, r, "this kernel refuses /dev/mem, as it does under lockdown");
	return r < 0 ? why_set(why, r, "/dev/mem cannot be read: %s", strerror(-r)) : 0;
}
