/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/commands.h"

int command_report(const Arguments *args)
{
	return -ENOSYS;
}
