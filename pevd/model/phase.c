/* SPDX-License-Identifier: GPL-2.0 */
#include "model/phase.h"

const char *const phase_names[] = { "kernel", "initrd", "userspace", "runtime" };

const char *phase_name(Phase phase)
{
	return phase_names[phase];
}

const char *phase_range_words(PhaseRange range)
{
	static const char *const words[] = { " in the kernel phase", " in the initrd phase",
					     " in the userspace phase", " in the runtime phase" };

	if (range.first == range.last)
		return words[range.first];

	return range.last == PHASE_RUNTIME ? "" : " during the boot";
}

int phase_range_parse(const char *name, PhaseRange *out)
{
	if (streq(name, "boot")) {
		*out = (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE };
		return 0;
	}

	for (uint32_t i = 0; i < ELEMENTSOF(phase_names); i++) {
		if (streq(name, phase_names[i])) {
			*out = (PhaseRange){ i, i };
			return 0;
		}
	}

	return -EINVAL;
}

uint64_t phase_range_rise(PhaseRange range, Phase current, const uint64_t at_end[N_BOOT_PHASES],
			  uint64_t now)
{
	uint64_t from, to;

	if (range.first > current)
		return 0;

	from = range.first > 0 ? at_end[range.first - 1] : 0;
	to = range.last < current ? at_end[range.last] : now;

	return to > from ? to - from : 0;
}
