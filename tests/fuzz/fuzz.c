/* SPDX-License-Identifier: GPL-2.0 */
#include "fuzz.h"

#include <fcntl.h>
#include <locale.h>
#include <wchar.h>

#include "base/file.h"

void fuzz_fail(const char *file, int line, const char *condition)
{
	dprintf(STDERR_FILENO, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

static void require_printable(const char *text, size_t size, bool lines)
{
	/* Unicode's Bidi_Control, and its two separators. */
	static const wchar_t steering[] = { 0x61c,  0x200e, 0x200f, 0x202a, 0x202b,
					    0x202c, 0x202d, 0x202e, 0x2066, 0x2067,
					    0x2068, 0x2069, 0x2028, 0x2029, 0 };
	static locale_t utf8;
	mbstate_t state = {};

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	require(utf8);
	uselocale(utf8);

	for (size_t at = 0, n; at < size; at += n) {
		wchar_t c = (uint8_t)text[at];

		n = c < 0x80 ? 1 : mbrtowc(&c, text + at, size - at, &state);
		require(n <= 4 && c <= 0x10ffff);
		require(c >= ' ' || (lines && c == '\n'));
		require(c < 0x7f || (c >= 0xa0 && !wcschr(steering, c)));
	}

	uselocale(LC_GLOBAL_LOCALE);
}

void require_text(const char *text)
{
	require_printable(text, strlen(text), false);
}

void require_lines(const Buffer *text)
{
	require_printable((const char *)text->data, text->size, true);
}

void require_same(const Buffer *a, const Buffer *b)
{
	require(!a->error && !b->error && a->size == b->size);
	require(a->size == 0 || memcmp(a->data, b->data, a->size) == 0);
}

bool may_refuse(void)
{
	return !getenv("PEVD_FUZZ_GOOD");
}

void put_file(const char *path, const void *data, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	require(fd >= 0 && file_write_fd(fd, data, size) == 0 && ftruncate(fd, size) == 0);
}
