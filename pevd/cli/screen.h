/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* The terminal, taken over for a live display until screen_leave(). */
typedef struct Screen Screen;

int screen_enter(Screen **out);
Screen *screen_leave(Screen *screen);
DEFINE_CLEANUP(Screen *, screen_leave)

/* Clears it, and returns the number of lines that it has. */
unsigned int screen_begin_frame(void);
/* Shows the frame for so long. Returns false as soon as the user wants to leave. */
bool screen_show(Screen *screen, int msec);
