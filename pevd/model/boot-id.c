/* SPDX-License-Identifier: GPL-2.0 */
#include "model/boot-id.h"

#include <inttypes.h>

#define HEAD_DIGITS 8
#define VERSION_DIGIT 12

static uint32_t head_of(const char *id)
{
	char head[HEAD_DIGITS + 1] = {};

	memcpy(head, id, HEAD_DIGITS);
	return strtoul(head, NULL, 16);
}

void boot_id_of_soft_reboot(const char *kernel_id, uint32_t number, char out[BOOT_ID_SIZE])
{
	snprintf(out, BOOT_ID_SIZE, "%08" PRIx32 "%.24s", head_of(kernel_id) + number,
		 kernel_id + HEAD_DIGITS);
	if (number > 0)
		out[VERSION_DIGIT] = '8';
}

uint32_t boot_id_soft_reboot_number(const char *kernel_id, const char *id)
{
	uint32_t number = head_of(id) - head_of(kernel_id);
	char made[BOOT_ID_SIZE];

	boot_id_of_soft_reboot(kernel_id, number, made);
	return kernel_id[VERSION_DIGIT] != '8' && streq(made, id) ? number : 0;
}

bool boot_id_is_of_kernel(const char *kernel_id, const char *id)
{
	return streq(kernel_id, id) || boot_id_soft_reboot_number(kernel_id, id) > 0;
}
