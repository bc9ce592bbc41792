/* SPDX-License-Identifier: GPL-2.0 */
#include "render/profile.h"

Exporter *exporter_of(const char *format)
{
	static const struct {
		const char *name;
		Exporter *exporter;
	} formats[] = {
		{ "folded", export_folded },
		{ "pprof", export_pprof },
		{ "perf", export_perf },
		{ "svg", export_svg },
	};

	for (size_t i = 0; i < ELEMENTSOF(formats); i++)
		if (streq(format, formats[i].name))
			return formats[i].exporter;

	return NULL;
}
