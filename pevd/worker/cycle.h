/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* The commands of pevd-cycle. Each logs why it fails. */

/* cycle-mark.c */
int cycle_mark(void);

/* cycle-watch.c */
int cycle_watch(void);
/* Has the watcher save the shutdown and end, for the records' disk is about to go. */
int cycle_release(void);
