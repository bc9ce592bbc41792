/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/bus-options.h"

/* What a method takes so that the history can answer it. */
#define OPTION_SPAN                                                                         \
	(OPTION_SINCE | OPTION_UNTIL | OPTION_SINCE_NS | OPTION_UNTIL_NS | OPTION_LAST_NS | \
	 OPTION_BOOT)

/*
 * As options_begin_call(), but it also takes OPTION_SPAN. If those ask for the history, it has the call
 * answered from there, and returns 1. LastNs alone does so unless it is `allowed` and within an hour.
 */
int bus_history_begin_call(BusObject *o, sd_bus_message *call, unsigned int allowed,
			   Options *options, sd_bus_error *error);
