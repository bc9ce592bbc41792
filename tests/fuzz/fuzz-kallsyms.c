/* SPDX-License-Identifier: GPL-2.0 */
/* The input is /proc/kallsyms. The addresses on its lines, and those beside them, are looked up. */
#include "fuzz.h"
#include "symbols/demangle.h"
#include "symbols/kallsyms.h"

#define MODULE "pev_test_module"
#define MODULE_BASE UINT64_C(0xffffffffc0000000)
#define MODULE_SIZE (UINT64_C(1) << 30)

/* A name is never made up. */
static void require_listed(const char *name, const uint8_t *data, size_t size)
{
	char plain[64];

	if (!name)
		return;

	require(name[0] && memmem(data, size, name, strlen(name)));
	require(strlen(demangle(plain, sizeof(plain), name)) < sizeof(plain));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(kallsyms_freep) Kallsyms *kallsyms = NULL;
	CLEANUP(symtab_clear) Symtab module = {};

	put_file("input", data, size);
	require(text && kallsyms_load("input", &kallsyms) == 0);
	kallsyms_add_module(kallsyms, MODULE, MODULE_BASE, MODULE_SIZE - 1, &module);
	require(symtab_sort(&module) == 0);

	/* What kptr_restrict shows in the place of each address. */
	require(!kallsyms_name(kallsyms, 0) && !symtab_find(&module, MODULE_SIZE));

	for (char *rest = text; rest;) {
		uint64_t address = strtoull(strsep(&rest, "\n"), NULL, 16);

		require_listed(kallsyms_name(kallsyms, address), data, size);
		require_listed(kallsyms_name(kallsyms, address - 1), data, size);
		require_listed(symtab_find(&module, address - MODULE_BASE), data, size);
	}

	return 0;
}
