/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/sysroot.h"

#include <stdarg.h>

char *sysroot_path(char out[PATH_MAX], const char *format, ...)
{
	int n = snprintf(out, PATH_MAX, "%s", secure_getenv("PEVD_SYSROOT") ?: "");
	va_list args;

	if (n < PATH_MAX) {
		va_start(args, format);
		n += vsnprintf(out + n, PATH_MAX - n, format, args);
		va_end(args);
	}
	if (n >= PATH_MAX)
		out[0] = '\0';

	return out;
}
