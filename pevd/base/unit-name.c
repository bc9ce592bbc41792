/* SPDX-License-Identifier: GPL-2.0 */
#include "base/unit-name.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buffer.h"

static bool has_type(const char *name)
{
	static const char *const types[] = { ".service", ".socket",    ".target", ".device",
					     ".mount",	 ".automount", ".swap",	  ".timer",
					     ".path",	 ".slice",     ".scope" };

	for (size_t i = 0; i < ELEMENTSOF(types); i++)
		if (endswith(name, types[i]))
			return true;

	return false;
}

/* `kept` has the characters that stay as they are, beside letters and digits. */
static void put_escaped(Buffer *out, const char *text, size_t length, const char *kept)
{
	for (size_t i = 0; i < length; i++) {
		uint8_t c = text[i];

		if (c == '/')
			buffer_printf(out, "-");
		else
			buffer_printf(out, isalnum(c) || strchr(kept, c) ? "%c" : "\\x%02x", c);
	}
}

static void put_path(Buffer *out, const char *path)
{
	while (*(path += strspn(path, "/"))) {
		size_t length = strcspn(path, "/");
		bool is_hidden = out->size == 0 && path[0] == '.';

		if (length > 1 || path[0] != '.') {
			buffer_printf(out, "%s", is_hidden ? "\\x2e" : out->size > 0 ? "-" : "");
			put_escaped(out, path + is_hidden, length - is_hidden, ":_.");
		}
		path += length;
	}

	if (out->size == 0)
		buffer_printf(out, "-");
}

char *unit_name_complete(const char *name)
{
	CLEANUP(buffer_clear) Buffer text = {};

	if (name[0] == '/') {
		put_path(&text, name);
		buffer_printf(&text, "%s",
			      startswith(name, "/dev/") || startswith(name, "/sys/") ? ".device" :
										       ".mount");
	} else if (is_glob(name) || has_type(name)) {
		return strdup(name);
	} else {
		put_escaped(&text, name, strlen(name), ":_.-\\@");
		buffer_printf(&text, ".service");
	}

	return text.error ? NULL : (char *)TAKE_PTR(text.data);
}

bool unit_name_matches(const char *pattern, const char *unit)
{
	return streq(pattern, unit) || fnmatch(pattern, unit, FNM_NOESCAPE) == 0;
}
