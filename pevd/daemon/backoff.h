/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * Slows down a crash loop. The unit restarts pevd promptly and without limit, and systemd can only
 * lengthen the delay by itself from version 254 on. So starts are counted until one gets as far as
 * backoff_reset(), and each after the first few waits twice as long as the last.
 */

void backoff_wait(int dir_fd);
void backoff_reset(int dir_fd);
