/* SPDX-License-Identifier: GPL-2.0 */
#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>

#define READ_SIZE 16384

int file_read_fd(int fd, Buffer *out)
{
	for (;;) {
		uint8_t *room = buffer_extend(out, READ_SIZE);
		ssize_t n;

		if (!room)
			return -ENOMEM;

		n = read(fd, room, READ_SIZE);
		out->size -= READ_SIZE - (size_t)MAX(n, 0);
		if (n < 0 && errno != EINTR)
			return negative_errno();
		if (n == 0) {
			room[0] = '\0';
			return 0;
		}
	}
}

int file_read(int dir_fd, const char *path, Buffer *out)
{
	CLEANUP(closep) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? negative_errno() : file_read_fd(fd, out);
}

int file_write_fd(int fd, const void *data, size_t size)
{
	const uint8_t *p = data;

	while (size > 0) {
		ssize_t n = write(fd, p, size);

		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return negative_errno();
		p += n;
		size -= (size_t)n;
	}

	return 0;
}

int file_write(int dir_fd, const char *path, int flags, const char *text)
{
	CLEANUP(closep) int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC | flags, 0600);

	return fd < 0 ? negative_errno() : file_write_fd(fd, text, strlen(text));
}

int memfd_new(const char *name)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	return fd < 0 ? negative_errno() : fd;
}

int memfd_seal(int fd)
{
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0 ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return negative_errno();

	return 0;
}
