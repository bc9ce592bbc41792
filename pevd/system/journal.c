/* SPDX-License-Identifier: GPL-2.0 */
#include "system/journal.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/un.h>

static const struct {
	const char *name, *message_id;
} kinds[] = {
	[JOURNAL_BOOT] = { "boot", "a48feaa4d18f4294b32d299edf3d71d0" },
	[JOURNAL_EVENT] = { "event", "1cb01133f94348598db750cdf4ed2272" },
	[JOURNAL_LOSS] = { "loss", "a46e7f13ee7940e88a95b6a3e152355f" },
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
	buffer_printf(&entry->fields, "=%s\n", value);
}

void journal_entry_add_number(JournalEntry *entry, const char *prefix, const char *name,
			      uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	journal_entry_add(entry, prefix, name, text);
}

int journal_entry_send(JournalEntry *entry, const Buffer *message)
{
	static const struct sockaddr_un address = { AF_UNIX, "/run/systemd/journal/socket" };
	CLEANUP(closep) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return negative_errno();
	if (message->error)
		return message->error;

	journal_entry_add(entry, "MESSAGE", "", (const char *)message->data);
	if (entry->fields.error)
		return entry->fields.error;

	if (sendto(fd, entry->fields.data, entry->fields.size, MSG_NOSIGNAL,
		   (const struct sockaddr *)&address, sizeof(address)) < 0)
		return negative_errno();

	return 0;
}
