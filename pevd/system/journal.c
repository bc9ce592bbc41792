/* SPDX-License-Identifier: GPL-2.0 */
#include "system/journal.h"

#include <ctype.h>
#include <endian.h>
#include <inttypes.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>

#define READ_STEP_USEC 5000
#define READ_STEPS 400

static const struct sockaddr_un address = { AF_UNIX, "/run/systemd/journal/socket" };

static const struct {
	const char *name, *message_id;
} kinds[] = {
	[JOURNAL_BOOT] = { "boot", "a48feaa4d18f4294b32d299edf3d71d0" },
	[JOURNAL_EVENT] = { "event", "1cb01133f94348598db750cdf4ed2272" },
	[JOURNAL_LOSS] = { "loss", "a46e7f13ee7940e88a95b6a3e152355f" },
	[JOURNAL_SUMMARY] = { "summary", "5ff295a1ccaa479fa81e0995166329b4" },
	[JOURNAL_REGRESSION] = { "regression", "bd1dff12c8a84c82a68a857a8927f11c" },
	[JOURNAL_CHECK] = { "check", "ac3e9f1b65c74de9a1eb8d4b87222dbb" },
	[JOURNAL_DEATH] = { "death", "6d0b5c1e8f7a4e0c9a3b52d7c41f86e9" },
	[JOURNAL_SOFT_REBOOT] = { "soft-reboot", "0f3c7a59b1e24d86a5d09e47c28b6f13" },
};

void journal_entry_init(JournalEntry *entry, JournalKind kind, int priority)
{
	*entry = (JournalEntry){};
	buffer_printf(&entry->fields,
		      "SYSLOG_IDENTIFIER=pevd\nPRIORITY=%d\nMESSAGE_ID=%s\nPEVD_KIND=%s\n",
		      priority, kinds[kind].message_id, kinds[kind].name);
}

void journal_entry_clear(JournalEntry *entry)
{
	buffer_clear(&entry->fields);
}

void journal_entry_add(JournalEntry *entry, const char *prefix, const char *name, const char *value)
{
	buffer_printf(&entry->fields, "%s", prefix);
	for (; *name; name++)
		buffer_put(&entry->fields, &(char){ toupper(*name) }, 1);

	/* The protocol's other form has the length in front, so that a value can have lines. */
	if (strchr(value, '\n')) {
		buffer_put(&entry->fields, "\n", 1);
		buffer_put_u64(&entry->fields, htole64(strlen(value)));
	} else {
		buffer_put(&entry->fields, "=", 1);
	}
	buffer_printf(&entry->fields, "%s\n", value);
}

void journal_entry_add_number(JournalEntry *entry, const char *prefix, const char *name,
			      uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	journal_entry_add(entry, prefix, name, text);
}

static bool await_read(int fd)
{
	int unread = 0;

	for (int i = 0; i < READ_STEPS && ioctl(fd, SIOCOUTQ, &unread) == 0 && unread > 0; i++)
		usleep(READ_STEP_USEC);

	return unread == 0;
}

/*
 * journald looks the sender's unit up in /proc, so the entry of one that has exited lacks it. It is
 * done with an entry once it reads the next, and it ignores an empty one.
 */
static void await_stored(int fd)
{
	if (await_read(fd) && sendto(fd, "", 0, MSG_NOSIGNAL | MSG_DONTWAIT,
				     (const struct sockaddr *)&address, sizeof(address)) == 0)
		(void)await_read(fd);
}

int journal_entry_send_within(JournalEntry *entry, const Buffer *message, uint64_t usec)
{
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct timeval timeout = { (time_t)(usec / USEC_PER_SEC), (long)(usec % USEC_PER_SEC) };

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0)
		return negative_errno();
	if (message->error)
		return message->error;

	journal_entry_add(entry, "MESSAGE", "", (const char *)message->data);
	if (entry->fields.error)
		return entry->fields.error;

	if (sendto(fd, entry->fields.data, entry->fields.size,
		   MSG_NOSIGNAL | (usec > 0 ? 0 : MSG_DONTWAIT), (const struct sockaddr *)&address,
		   sizeof(address)) < 0)
		return negative_errno();

	if (usec > 0)
		await_stored(fd);
	return 0;
}

int journal_entry_send(JournalEntry *entry, const Buffer *message)
{
	return journal_entry_send_within(entry, message, 0);
}
