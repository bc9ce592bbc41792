/* SPDX-License-Identifier: GPL-2.0 */
#include "model/root-device.h"

#include <ctype.h>

/* A label may take four times its length in a path. */
#define MAX_WORD (PATH_MAX / 4 - 32)

/* As the kernel splits them, and without the quotes. Returns what follows. One too long is cut. */
static const char *next_word(const char *text, char out[MAX_WORD])
{
	bool is_quoted = false;
	size_t n = 0;

	for (text += strspn(text, " "); *text && (is_quoted || *text != ' '); text++)
		if (*text == '"')
			is_quoted = !is_quoted;
		else if (n < MAX_WORD - 1)
			out[n++] = *text;

	out[n] = '\0';
	return text;
}

/* A backslash begins what the user has escaped already. */
static void put_link(const char *folder, const char *name, char out[PATH_MAX])
{
	out += sprintf(out, "/dev/disk/%s/", folder);
	for (const uint8_t *c = (const uint8_t *)name; *c; c++)
		out += sprintf(out,
			       isalnum(*c) || *c >= 0x80 || strchr("#+-.:=@_\\", *c) ? "%c" :
										       "\\x%02x",
			       *c);
}

static bool find_path(const char *root, char out[PATH_MAX])
{
	static const char *const tags[][2] = { { "LABEL=", "by-label" },
					       { "UUID=", "by-uuid" },
					       { "PARTLABEL=", "by-partlabel" },
					       { "PARTUUID=", "by-partuuid" } };

	/* dracut's own way to spell it. */
	root = startswith(root, "block:") ?: root;
	for (size_t i = 0; i < ELEMENTSOF(tags); i++) {
		const char *name = startswith(root, tags[i][0]);

		if (name && name[0] && !strstr(name, "/PARTNROFF=")) {
			put_link(tags[i][1], name, out);
			return true;
		}
	}

	snprintf(out, PATH_MAX, "%s", root);
	return startswith(root, "/dev/") && !streq(root, "/dev/nfs") && !streq(root, "/dev/cifs");
}

bool root_device_path(const char *cmdline, char out[PATH_MAX])
{
	bool is_found = false;
	char word[MAX_WORD] = "";

	while (*cmdline) {
		cmdline = next_word(cmdline, word);
		if (memcmp(word, "root=", strlen("root=")) == 0)
			is_found = find_path(word + strlen("root="), out);
	}

	return is_found;
}
