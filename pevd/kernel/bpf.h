/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/macro.h"

/* What the users of BPF share. Everything that they pin is in here, with a name that begins "pevd_". */
#define BPF_FS "/sys/fs/bpf"

DEFINE_CLEANUP(struct bpf_object *, bpf_object__close)

/* Fails unless there is a BPF file system to pin things in. */
int bpf_check_fs(void);
/* For an object file that is built into the program. */
int bpf_open(const void *file, size_t size, struct bpf_object **out);
int bpf_resize(struct bpf_object *object, const char *map, uint32_t size);
/*
 * Also loads it, with its ring `records` sized for the CPUs. `prepare` may be NULL, and is called before
 * that. On failure `step` says what failed.
 */
int bpf_load_with_ring(const void *file, size_t size, int (*prepare)(struct bpf_object *),
		       struct bpf_object **out, const char **step);

/* Those whose names begin with `prefix`. */
void bpf_unlink_pins(const char *folder, const char *prefix);
void bpf_remove_pins(const char *folder);
/* Takes over the result of attaching, which may be NULL. From here on the pin keeps it attached. */
int bpf_pin_link(struct bpf_link *link, const char *path);
