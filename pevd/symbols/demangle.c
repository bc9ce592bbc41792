/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/demangle.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h> /* where Fedora has it */
#endif

typedef struct Sink {
	char *next;
	size_t left;
	jmp_buf full;
} Sink;

typedef int Demangler(const char *name, int options, demangle_callbackref put, void *userdata);

static void put(const char *text, size_t n, void *userdata)
{
	Sink *sink = userdata;

	n = MIN(n, sink->left);
	sink->next = mempcpy(sink->next, text, n);
	sink->left -= n;
	*sink->next = '\0';

	/* A short name can expand exponentially, and libiberty has no other way to be stopped. */
	if (sink->left == 0)
		longjmp(sink->full, 1);
}

static bool try_demangler(Demangler *demangler, char *out, size_t size, const char *name)
{
	Sink sink = { .next = out, .left = size - 1 };

	if (setjmp(sink.full))
		return true;

	return demangler(name, DMGL_NO_OPTS, put, &sink) && sink.next > out;
}

char *demangle(char *out, size_t size, const char *name)
{
	/* Rust first: its older names are valid C++ too. */
	if (name[0] != '_' || (!try_demangler(rust_demangle_callback, out, size, name) &&
			       !try_demangler(cplus_demangle_v3_callback, out, size, name)))
		*(char *)mempcpy(out, name, strnlen(name, size - 1)) = '\0';

	return out;
}
