/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"

/*
 * When the boot's waits are logged: until it has finished, or is a minute overdue. The log is freed
 * once a record of the finished boot has it, or else a quarter of an hour after it has stopped.
 */
typedef struct Waits Waits;

int waits_new(Core *core, Waits **out);
Waits *waits_free(Waits *w);

/* At the start, and whenever the phase or the settings have changed. */
void waits_update(Waits *w);
/* Before the first update in a soft reboot: frees a log that had ended before that began. */
void waits_drop_earlier(Waits *w);
/* On the way out, so that the BPF ring has all its room until the next daemon is there. */
void waits_save(Waits *w);
/* The finished boot's record is stored. */
void waits_release(Waits *w);

bool waits_are_logged(const Waits *w);
/* Why they are not, though they should be; or NULL. */
const char *waits_fault(const Waits *w);

/* What pevd-worker needs to read the log; see model/boot-request.h. */
void waits_put_request(Waits *w, Buffer *out);
