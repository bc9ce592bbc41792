/* SPDX-License-Identifier: GPL-2.0 */
#include "history/running.h"

#include <fcntl.h>

#include "base/log.h"
#include "history/index.h"
#include "system/bus-names.h"
#include "system/peer.h"

/* A daemon that hangs is given up on soon. One that works may need long for the names. */
#define PING_USEC (5 * USEC_PER_SEC)
#define CALL_USEC (600 * USEC_PER_SEC)

static int call(sd_bus *bus, const char *interface, const char *method, uint64_t usec,
		sd_bus_error *error, sd_bus_message **reply)
{
	return sd_bus_set_method_call_timeout(bus, usec) ?:
		       sd_bus_call_method(bus, PEVD_BUS_NAME, PEVD_BUS_PATH, interface, method,
					  error, reply, "");
}

static void ask_daemon(History *h)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	int fd, r = peer_connect(PEVD_PRIVATE_SOCKET, &bus);
	sd_id128_t boot_id;

	if (r >= 0)
		r = call(bus, "org.freedesktop.DBus.Peer", "Ping", PING_USEC, &error, NULL);
	if (r >= 0)
		r = call(bus, PEVD_RECORDER_INTERFACE, "LastMinutes", CALL_USEC, &error, &reply);
	if (r >= 0)
		r = sd_bus_message_read(reply, "h", &fd);
	if (r >= 0)
		r = sd_id128_get_boot(&boot_id);
	if (r >= 0) {
		sd_id128_to_string(boot_id, h->tail_boot_id);
		h->tail_fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
		r = h->tail_fd < 0 ? negative_errno() : 0;
	}

	if (r < 0 && !sd_bus_error_has_name(&error, PEVD_ERROR_UNAVAILABLE))
		log_warning("pevd does not answer, so the last minutes are missing: %s",
			    error.message ?: strerror(-r));
}

static int open_if_there(const char *path, int *fd)
{
	*fd = index_open_folder(path);
	return *fd >= 0 || *fd == -ENOENT ? 0 : *fd;
}

/* In the order in which a minute passes through them, so that none slips by. */
static int open_places(bool asks_daemon, const char *folder, History **out)
{
	CLEANUP(history_freep) History *h = NULL;
	int r = history_open(NULL, &h);

	if (r != 0)
		return r;

	if (asks_daemon && geteuid() == 0)
		ask_daemon(h);

	r = open_if_there(HISTORY_SPOOL, &h->spool_fd);
	if (r == 0 && folder)
		r = open_if_there(folder, &h->dir_fd);
	r = r ?: index_scan(h);
	if (r == 0)
		*out = TAKE_PTR(h);
	return r;
}

int history_open_pending(bool asks_daemon, History **out)
{
	return open_places(asks_daemon, NULL, out);
}

int history_open_running(History **out)
{
	return open_places(true, HISTORY_FOLDER, out);
}
