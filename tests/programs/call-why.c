/* SPDX-License-Identifier: GPL-2.0 */
/* call-why [KEY STRING]...: calls the method Why with these options, and prints the file it gets. */
#include <sys/sendfile.h>
#include <systemd/sd-bus.h>

#include "check.h"

int main(int argc, char **argv)
{
	sd_bus_error error = SD_BUS_ERROR_NULL;
	sd_bus_message *call, *reply;
	sd_bus *bus;
	int fd;

	CHECK(sd_bus_open_system(&bus) >= 0);
	CHECK(sd_bus_message_new_method_call(bus, &call, "org.pevd", "/org/pevd",
					     "org.pevd.Manager1", "Why") >= 0);
	CHECK(sd_bus_message_open_container(call, 'a', "{sv}") >= 0);
	for (int i = 1; i + 1 < argc; i += 2)
		CHECK(sd_bus_message_append(call, "{sv}", argv[i], "s", argv[i + 1]) >= 0);
	CHECK(sd_bus_message_close_container(call) >= 0);
	if (sd_bus_call(bus, call, 100 * USEC_PER_SEC, &error, &reply) < 0)
		errx(EXIT_FAILURE, "%s", error.message);

	CHECK(sd_bus_message_read(reply, "h", &fd) > 0);
	for (ssize_t n; (n = sendfile(STDOUT_FILENO, fd, NULL, 1 << 20)) != 0;)
		CHECK(n > 0);
	return EXIT_SUCCESS;
}
