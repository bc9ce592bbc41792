/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "store/catalog.h"

/*
 * The boots that a user names. A BOOT is a path, or an offset or ID as `journalctl -b` takes them, in
 * `directory`. With NULL that is BOOTS_DIR, where 0 is the running boot. Functions log why they fail.
 */

/* The catalog is zeroed at first, and is opened once a BOOT needs it. `*out` is NULL for a path. */
int boots_resolve(Catalog *catalog, const char *directory, const char *boot, CatalogEntry **out);
int boots_read(Catalog *catalog, const char *directory, const char *boot, BootParts parts,
	       Boot **out);

/* For a stub, which has nothing that a command could work on. It evaluates to the error. */
int boots_refuse_stub(const char *boot_id);

/* False for a path. `boot_id` is empty if there is only an offset. It logs nothing. */
bool boots_parse_name(const char *text, char boot_id[BOOT_ID_SIZE], long *offset);

/* As journald writes it. Returns a negative errno, and logs nothing, if it cannot be told. */
int boots_running_id(char out[BOOT_ID_SIZE]);
/* It is another after a soft reboot. */
int boots_kernel_id(char out[BOOT_ID_SIZE]);
/* The ID of that kernel's last soft reboot in the store, or else its own. */
int boots_last_of_kernel(const char *directory, const char *kernel_id, char out[BOOT_ID_SIZE]);

/* The stored record of this boot ID. Returns -ENOENT, and logs nothing, if there is none. */
int boots_find(const char *directory, const char *boot_id, BootParts parts, Boot **out);

/* Fails if `directory` is NULL, and the machine's store is out of reach, as in the initramfs. */
int boots_check_store(const char *directory);
