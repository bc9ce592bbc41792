/* SPDX-License-Identifier: GPL-2.0 */
#include "base/text.h"

static bool is_printable(uint32_t c)
{
	if (c < 0x20 || (c >= 0x7f && c < 0xa0))
		return false;
	/* Line and paragraph separators, and what reorders the text around it. */
	if ((c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069) || c == 0x200e ||
	    c == 0x200f || c == 0x61c)
		return false;
	/* Surrogates and noncharacters, for which sd-bus fails a whole message. */
	if ((c >= 0xd800 && c <= 0xdfff) || (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe)
		return false;
	return c <= 0x10ffff;
}

/* The length of the printable character at `s`, or 0. */
static size_t printable_length(const uint8_t *s)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t n = s[0] >= 0xf8 ? 0 : s[0] >= 0xf0 ? 4 : s[0] >= 0xe0 ? 3 : s[0] >= 0xc0 ? 2 : 0;
	uint32_t c;

	if (s[0] < 0x80)
		return is_printable(s[0]);
	if (n == 0)
		return 0;

	c = s[0] & (0x7fU >> n);
	for (size_t i = 1; i < n; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (s[i] & 0x3f);
	}

	return c >= least[n] && is_printable(c) ? n : 0;
}

char *text_escape_into(char *out, const char *bytes)
{
	const uint8_t *s = (const uint8_t *)bytes;
	char *p = out;

	while (*s) {
		size_t n;

		if (*s >= ' ' && *s <= '~') {
			*p++ = (char)*s++;
			continue;
		}

		n = printable_length(s);
		if (n > 0) {
			p = mempcpy(p, s, n);
			s += n;
		} else {
			p = stpcpy(p, "\\x");
			p = text_hex(p, s++, 1) + 2;
		}
	}
	*p = '\0';

	return out;
}

char *text_escape(const char *bytes)
{
	char *out = malloc(TEXT_SIZE(strlen(bytes)));

	return out ? text_escape_into(out, bytes) : NULL;
}

char *text_hex(char *out, const uint8_t *bytes, size_t n)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < n; i++) {
		out[2 * i] = digits[bytes[i] >> 4];
		out[2 * i + 1] = digits[bytes[i] & 0xf];
	}
	out[2 * n] = '\0';

	return out;
}

bool text_is_escaped(const char *bytes)
{
	const uint8_t *s = (const uint8_t *)bytes;

	for (size_t n = 1; *s && n > 0; s += n)
		n = *s >= ' ' && *s <= '~' ? 1 : printable_length(s);

	return !*s;
}
