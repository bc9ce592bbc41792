/* SPDX-License-Identifier: GPL-2.0 */
#include "system/cpus.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/file.h"

#define MAX_CPU 65535
#define KERNEL_UEVENT_GROUP 1

int cpus_parse(const char *list, Buffer *out)
{
	while (isdigit(*list)) {
		char *end;
		unsigned long first = strtoul(list, &end, 10);
		unsigned long last = first;

		if (*end == '-' && isdigit(end[1]))
			last = strtoul(end + 1, &end, 10);
		if (first > last || last > MAX_CPU)
			return -EINVAL;

		for (uint32_t cpu = first; cpu <= last; cpu++)
			buffer_put(out, &cpu, sizeof(cpu));
		list = end + (*end == ',');
	}

	return *list == '\0' || *list == '\n' ? out->error : -EINVAL;
}

int cpus_read_online(Buffer *out)
{
	/* It stays open, for switch-root takes /sys away before the last drain. */
	static int fd = -1;
	CLEANUP(buffer_clear) Buffer list = {};

	/* Not each CPU's own file, which one that cannot be unplugged does not have. */
	if (fd < 0)
		fd = open("/sys/devices/system/cpu/online", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || lseek(fd, 0, SEEK_SET) < 0)
		return negative_errno();

	return file_read_fd(fd, &list) ?: cpus_parse((const char *)list.data, out);
}

int cpus_read_possible(Buffer *out)
{
	CLEANUP(buffer_clear) Buffer list = {};
	int r = file_read(AT_FDCWD, "/sys/devices/system/cpu/possible", &list);

	if (r == 0)
		r = cpus_parse((const char *)list.data, out);
	return r == 0 && out->size == 0 ? -ENODATA : r;
}

uint32_t cpus_limit(const Buffer *cpus)
{
	return ((const uint32_t *)(cpus->data + cpus->size))[-1] + 1;
}

void cpus_spread(const Buffer *cpus, uint64_t *values)
{
	const uint32_t *numbers = (const uint32_t *)cpus->data;

	for (size_t i = cpus->size / sizeof(*numbers); i-- > 0 && numbers[i] != i;) {
		values[numbers[i]] = values[i];
		for (size_t hole = i > 0 ? numbers[i - 1] + 1 : 0; hole < numbers[i]; hole++)
			values[hole] = 0;
	}
}

int cpus_watch(void)
{
	/* Only "online@…" and "offline@…", so that the devices of a boot do not wake us. */
	static struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'o' << 8 | 'n', 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 'o' << 8 | 'f', 1, 0),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	const struct sock_fprog filter = { ELEMENTSOF(code), code };
	const struct sockaddr_nl address = { .nl_family = AF_NETLINK,
					     .nl_groups = KERNEL_UEVENT_GROUP };
	CLEANUP(closep) int fd = -1;

	fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) < 0 ||
	    bind(fd, (const struct sockaddr *)&address, sizeof(address)) < 0)
		return negative_errno();

	return TAKE_FD(fd);
}

void cpus_watch_flush(int fd)
{
	while (recv(fd, NULL, 0, 0) >= 0 || errno == ENOBUFS)
		;
}
