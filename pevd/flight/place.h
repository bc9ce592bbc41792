/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/flight.h"
#include "record/why.h"

/* The region in the machine's memory. Both need root, and go by $PEVD_SYSROOT. */

/* Appends the boot parameters that ask for one. It logs why it fails. */
int flight_place_parameters(Buffer *out);

/* Through /dev/mem, if it is RAM that has been reserved. Of anything but a flight it reads only the start. */
int flight_place_read(FlightPlace place, Buffer *out, Why *why);
