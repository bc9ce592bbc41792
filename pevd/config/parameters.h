/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/* What the kernel makes of its boot parameters, by the rules of its persistent/param.c. */

#define PARAMETER_MAX_HZ 10000
#define PARAMETER_MAX_EVENTS 128

/* Those that run with no parameter at all. They end in a zeroed one. */
extern const EventSetting parameter_defaults[];
const EventSetting *parameter_find_default(const char *name);

/* Why the kernel would refuse it, as a sentence; NULL if there is no telling before it boots. */
const char *parameter_source_fault(const char *source);
const char *parameter_event_fault(const EventSetting *event);

/* Whether both are names of one event, as "faults" and "page-faults" are. */
bool parameter_same_source(const char *a, const char *b);
bool parameter_is_hardware(const char *source);

/* Appends what follows "perf_persistent=". */
void parameter_define(const EventSetting *event, Buffer *out);
/* Appends all that the settings need, with spaces between. None has one inside. */
int parameters_format(const Settings *settings, Buffer *out);
