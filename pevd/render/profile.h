/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/selection.h"

/* Each writes one format, in order and without seeking. The caller checks `out` for errors. */
typedef int Exporter(const Selection *s, FILE *out);

Exporter export_folded, export_pprof, export_perf, export_svg;
/* The list that `pevctl profile --json` has as `stacks`. */
Exporter export_json;

#define FORMAT_REFUSAL "There is no format called \"%s\"; use folded, pprof, perf or svg."

/* By its format's name; NULL if there is none. */
Exporter *exporter_of(const char *format);
