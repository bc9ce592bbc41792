/* SPDX-License-Identifier: GPL-2.0 */
#include "config/settings.h"

int settings_load(Settings *out)
{
	*out = (Settings){
		.summary_interval_ns = 3600 * NSEC_PER_SEC,
		.deadline_ns = 600 * NSEC_PER_SEC,
		.max_records = 100,
		.max_history_bytes = 64 << 20,
		.baseline_boots = 20,
	};
	return 0;
}

int settings_load_file(const char *path, Settings *out)
{
	return -ENOSYS;
}

void settings_clear(Settings *settings)
{
}
