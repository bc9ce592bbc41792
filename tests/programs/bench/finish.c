/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Preloaded into systemd, this pauses the guest at the moment when the boot has finished, so that the
 * benchmark can read its meter. systemd logs that moment right after it has stamped it, and before it
 * tells anyone. QEMU pauses when its pvpanic device is written to.
 */
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STARTUP_FINISHED "MESSAGE_ID=b07a249cd024414a82dd00cd181378ff"
/* meter.py puts it into this slot. */
#define PVPANIC "/sys/bus/pci/devices/0000:00:10.0/resource0"

/* If this fails, the benchmark misses the pause and says so. */
static void pause_guest(void)
{
	int fd = open(PVPANIC, O_RDWR | O_CLOEXEC);
	void *device = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, fd, 0);

	if (device != MAP_FAILED) {
		*(volatile uint8_t *)device = 1;
		munmap(device, 1);
	}
	close(fd);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
	for (size_t i = 0; i < message->msg_iovlen; i++)
		if (message->msg_iov[i].iov_len == strlen(STARTUP_FINISHED) &&
		    !memcmp(message->msg_iov[i].iov_base, STARTUP_FINISHED,
			    strlen(STARTUP_FINISHED)))
			pause_guest();

	return syscall(SYS_sendmsg, fd, message, flags);
}
