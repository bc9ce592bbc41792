/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* Takes the terminal over for a live display. A signal that ends the process gives it back too. */
void screen_enter(void);
void screen_leave(void);

/* Clears it, and returns the number of lines that it has. */
unsigned int screen_begin_frame(void);
/* Shows the frame for so long. Returns false as soon as the user wants to leave. */
bool screen_show(int msec);
