/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * A soft reboot keeps the kernel, and so the kernel's boot ID. pevd gives it an ID of its own, by adding
 * its number to the first eight digits of the kernel's and making the 13th digit an 8. That digit is a
 * UUID's version, which is 4 in every ID that a kernel makes.
 */

/* With its NUL. */
#define BOOT_ID_SIZE 33

/* The number 0 gives the kernel's own ID. */
void boot_id_of_soft_reboot(const char *kernel_id, uint32_t number, char out[BOOT_ID_SIZE]);
/* 0 unless `id` is that of a soft reboot of this kernel. */
uint32_t boot_id_soft_reboot_number(const char *kernel_id, const char *id);
/* Whether it is the kernel's own ID, or that of one of its soft reboots. */
bool boot_id_is_of_kernel(const char *kernel_id, const char *id);
