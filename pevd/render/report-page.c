/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Fills in page/page.html. Its policy allows the style and the scripts by their hashes, and nothing
 * else, so even a name that got out of its quotes could neither run nor fetch anything.
 */
#include "render/page-assets.h"
#include "render/report-parts.h"

#define SHA256_DIGITS 64

typedef struct Asset {
	const char *text, *sha256;
} Asset;

static const Asset styles[] = { PAGE_STYLES, {} }, scripts[] = { PAGE_SCRIPTS, {} };

/* Meson gives a hash in hex, and a policy wants base64: two digits of that for three of these. */
static void put_base64(const char *hex, Buffer *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t i = 0; i < SHA256_DIGITS; i += 3) {
		size_t n = MIN(SHA256_DIGITS - i, 3);
		char three[] = "000";
		unsigned long bits = strtoul(memcpy(three, hex + i, n), NULL, 16);

		buffer_printf(out, "%c%c", digits[bits >> 6], n == 3 ? digits[bits & 63] : '=');
	}
}

static void put_hashes(const Asset *assets, Buffer *out)
{
	for (const Asset *asset = assets; asset->text; asset++) {
		buffer_printf(out, "%s'sha256-", asset > assets ? " " : "");
		put_base64(asset->sha256, out);
		buffer_printf(out, "'");
	}
}

static void put_assets(const Asset *assets, const char *tag, Buffer *out)
{
	for (const Asset *asset = assets; asset->text; asset++)
		buffer_printf(out, "<%s>%s</%s>\n", tag, asset->text, tag);
}

static void put_text(const char *text, Buffer *out)
{
	for (const char *p = text; *p; p++)
		if (strchr("<>&", *p))
			buffer_printf(out, "&#%d;", *p);
		else
			buffer_put(out, p, 1);
}

/* Only "<" can end a script element or change how it is parsed, and JSON has it only in strings. */
static void put_data(const Buffer *groups, Buffer *out)
{
	for (const char *p = (const char *)groups->data; *p;) {
		size_t n = strcspn(p, "<");

		buffer_put(out, p, n);
		p += n;
		if (*p && p++)
			buffer_printf(out, "\\u003c");
	}
}

/* Returns what follows the marker. */
static const char *put_until(const char *html, const char *marker, Buffer *out)
{
	const char *at = strstr(html, marker);

	buffer_put(out, html, at - html);
	return at + strlen(marker);
}

void report_put_page(const Buffer *groups, const char *title, const char *text, Buffer *out)
{
	const char *html = put_until(PAGE_HTML, "{style hashes}", out);

	put_hashes(styles, out);
	html = put_until(html, "{script hashes}", out);
	put_hashes(scripts, out);
	html = put_until(html, "{title}", out);
	put_text(title, out);
	html = put_until(html, "{styles}\n", out);
	put_assets(styles, "style", out);
	html = put_until(html, "{title}", out);
	put_text(title, out);
	html = put_until(html, "{text}", out);
	put_text(text, out);
	html = put_until(html, "{version}", out);
	put_text(PEVD_VERSION, out);
	html = put_until(html, "{groups}", out);
	put_data(groups, out);
	html = put_until(html, "{scripts}\n", out);
	put_assets(scripts, "script", out);
	buffer_printf(out, "%s", html);
}
