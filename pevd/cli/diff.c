/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/commands.h"

int command_diff(const Arguments *args)
{
	return -ENOSYS;
}
