/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The input is the kernel's command line, for the parser in kernel-patches/. It is parsed twice,
 * and the second time one allocation fails.
 */
#include <regex.h>

#include "fuzz.h"
#undef NSEC_PER_SEC
#include "kernel-shim.h"
#include "persistent.h"

struct list_head pev_list = { &pev_list, &pev_list };

static void require_runnable(const struct pev *pev)
{
	require(strcmp(pev->name, "event") != 0 && strcmp(pev->name, "total") != 0);
	require(!(pev->period && pev->hz) && (s64)pev->period >= 0);
	require(pev->hz <= 10000 && pev->boot_hz <= 10000 && (pev->hz || !pev->boot_hz));
	require(!pev->sample_type == !(pev->period || pev->hz));
	require((pev->source == PEV_TRACEPOINT) == (pev->call != NULL));
	require((pev->source == PEV_FUNCTION) == (pev->func != NULL));
	require(pev->source == PEV_TRACEPOINT || !(pev->sample_type & PERF_SAMPLE_RAW));
	/* Nothing throttles it. */
	require(pev->source != PEV_CLOCK || !pev->period || pev->period >= 100000);
}

/* Names go to sysfs, and to D-Bus as the keys of maps, as they are. */
static void require_named(const struct pev *pev)
{
	static regex_t pattern;
	static bool compiled;
	struct pev *other;

	require(compiled ||
		regcomp(&pattern, "^[a-z][a-z0-9_]{0,47}$", REG_EXTENDED | REG_NOSUB) == 0);
	compiled = true;
	require(regexec(&pattern, pev->name, 0, NULL, 0) == 0);

	list_for_each_entry(other, &pev_list, entry)
		require(other == pev || strcmp(other->name, pev->name) != 0);
}

static void parse(char *line, unsigned long failing_allocation)
{
	saved_command_line = line;
	shim_n_allocations = 0;
	shim_failing_allocation = failing_allocation;
	pev_off = false;
	pev_sample_ring_size = SZ_512K;
	pev_parse_params();
	pev_name_rejects();
}

/* Returns how many allocations it took. */
static unsigned long try_line(char *line, unsigned long failing_allocation)
{
	unsigned long n_allocations, ring;
	struct pev *pev;

	parse(line, failing_allocation);
	n_allocations = shim_n_allocations;
	ring = pev_sample_ring_size;

	require((ring & (ring - 1)) == 0 && ring >= PAGE_SIZE);
	require(ring * num_possible_cpus() <= totalram_pages() * PAGE_SIZE / 4);
	require(!pev_off || (pev_list.next == &pev_list && !pev_graph_globs));

	list_for_each_entry(pev, &pev_list, entry) {
		require_named(pev);
		if (pev->error)
			require(pev->error[0]);
		else
			require_runnable(pev);
	}

	/* This frees everything, or else LeakSanitizer says so. */
	parse("perf_persistent=off", 0);
	return n_allocations;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *line = strndup((const char *)data, size);
	unsigned long sum = 0;

	for (size_t i = 0; i < size; i++)
		sum += data[i];

	require(line);
	try_line(line, 1 + sum % try_line(line, 0));
	return 0;
}
