/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flame graph. The boxes are drawn here, so that it also shows where scripts do not run, as in an
 * <img>; svg.js only moves them. Each is an <svg> of its own, which clips its label to its width.
 * Names go into text nodes and nowhere else.
 */
#include "render/profile.h"

#include <inttypes.h>

#include "base/text.h"
#include "render/flame.h"
#include "render/svg-assets.h"

/* What a browser still zooms without a pause. */
#define MAX_BOXES 20000

/* In pixels. */
#define WIDTH 1200
#define HEADER_HEIGHT 64
#define FOOTER_HEIGHT 36
#define ROW_HEIGHT 18
/* Narrower boxes have no label, or are hidden until a zoom. svg.js has these too. */
#define MIN_LABELLED 24
#define MIN_VISIBLE 0.2

#define N_SHADES 4

static void put_xml(const char *text, FILE *out)
{
	for (; *text; text++)
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			putc_unlocked(*text, out);
}

static void put_weight(const Query *q, uint64_t weight, FILE *out)
{
	if (!q->counts_ns)
		fprintf(out, "%" PRIu64 " %s", weight, weight == 1 ? "hit" : "hits");
	else if (weight >= NSEC_PER_SEC)
		fprintf(out, "%.2f s", weight / 1e9);
	else if (weight >= 1000000)
		fprintf(out, "%.2f ms", weight / 1e6);
	else
		fprintf(out, "%" PRIu64 " ns", weight);
}

/* Not hash_bytes(), which differs from run to run: a function keeps its colour in every graph. */
static unsigned shade_of(const char *name)
{
	unsigned hash = 0;

	for (; *name; name++)
		hash = hash * 31 + (uint8_t)*name;

	return hash % N_SHADES;
}

static void put_box(const Selection *s, const Flame *f, const Box *box, FILE *out)
{
	static const char *const classes[] = {
		[BOX_TASK] = "task",
		[BOX_USER] = "user",
		[BOX_KERNEL] = "kernel",
	};
	double left = s->weight ? (double)box->start / s->weight : 0;
	double share = s->weight ? (double)box->weight / s->weight : 1;

	fprintf(out,
		"<svg class=\"%s shade%u%s%s\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\"",
		classes[box->kind], shade_of(box->name),
		share * WIDTH < MIN_LABELLED ? " narrow" : "",
		share * WIDTH < MIN_VISIBLE ? " hidden" : "", 100 * left,
		(f->n_rows - 1 - box->row) * ROW_HEIGHT, 100 * share, ROW_HEIGHT - 1);
	fprintf(out, " data-box=\"%u %" PRIu64 " %" PRIu64 "\"><title>", box->row, box->start,
		box->weight);

	put_xml(box->name, out);
	fputs(" (", out);
	put_weight(s->query, box->weight, out);
	fprintf(out, ", %.2f%%)</title>", 100 * share);

	fputs("<rect width=\"100%\" height=\"100%\" rx=\"2\"/><text x=\"4\" y=\"13\">", out);
	put_xml(box->name, out);
	fputs("</text></svg>\n", out);
}

static void put_filters(const Query *q, const char *unit, FILE *out)
{
	if (q->when)
		put_xml(q->when, out);
	else if (q->phases.first == PHASE_KERNEL && q->phases.last == PHASE_RUNTIME)
		fputs("all phases", out);
	else if (q->phases.first == q->phases.last)
		fprintf(out, "phase %s", phase_name(q->phases.first));
	else
		fprintf(out, "phases %s to %s", phase_name(q->phases.first),
			phase_name(q->phases.last));

	if (!q->when && q->to_ns > q->from_ns)
		fprintf(out, " · uptime %.1f s to %.1f s", q->from_ns / 1e9, q->to_ns / 1e9);
	if (unit[0]) {
		fputs(" · unit ", out);
		put_xml(unit, out);
	}
	if (q->cpu >= 0)
		fprintf(out, " · CPU %" PRId32, q->cpu);
}

static int put_header(const Selection *s, const Flame *f, FILE *out)
{
	CLEANUP(freep) char *event = text_escape(s->query->event_name);
	CLEANUP(freep) char *unit = text_escape(s->query->unit);

	if (!event || !unit)
		return -ENOMEM;

	fputs("<text id=\"title\" x=\"1%\" y=\"28\">", out);
	put_xml(event, out);
	fputs(": ", out);
	if (s->query->when && s->query->to_ns == s->query->from_ns)
		fputs("unknown", out);
	else
		put_weight(s->query, s->weight, out);

	fputs("</text>\n<text id=\"filters\" x=\"1%\" y=\"48\">", out);
	put_filters(s->query, unit, out);
	if (f->n_shown < f->boxes.n)
		fprintf(out, " · the narrowest %u frames are left out", f->boxes.n - f->n_shown);

	fputs("</text>\n<text id=\"legend\" x=\"99%\" y=\"52\">"
	      "<tspan class=\"task\">■</tspan> task <tspan class=\"user\" dx=\"8\">■</tspan> user "
	      "<tspan class=\"kernel\" dx=\"8\">■</tspan> kernel</text>\n",
	      out);
	return 0;
}

int export_svg(const Selection *s, FILE *out)
{
	CLEANUP(flame_clear) Flame flame = {};
	unsigned bottom;
	int r;

	if (s->query->phases.first > PHASE_RUNTIME || s->query->phases.last > PHASE_RUNTIME)
		return -EINVAL;

	r = flame_init(&flame, s, MAX_BOXES);
	if (r < 0)
		return r;

	bottom = HEADER_HEIGHT + flame.n_rows * ROW_HEIGHT;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\">\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect id=\"background\" width=\"100%%\" height=\"100%%\"/>\n",
		WIDTH, bottom + FOOTER_HEIGHT, SVG_CSS);

	r = put_header(s, &flame, out);
	if (r < 0)
		return r;

	fprintf(out, "<svg id=\"boxes\" x=\"1%%\" y=\"%d\" width=\"98%%\">\n", HEADER_HEIGHT);
	for (uint32_t i = 0; i < flame.n_shown; i++)
		put_box(s, &flame, flame.shown[i], out);

	fprintf(out,
		"</svg>\n<text id=\"details\" x=\"1%%\" y=\"%u\"/>\n"
		"<script><![CDATA[\n%s]]></script>\n</svg>\n",
		bottom + FOOTER_HEIGHT / 2 + 4, SVG_JS);
	return 0;
}
