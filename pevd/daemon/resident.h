/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Keeps the process's resident memory near what it uses. */

/* Before anything large is allocated. */
void resident_init(void);

/*
 * Gives back the heap's free pages, and unmaps the pages of code that starting has touched: the loader,
 * libbpf, and the libraries that libsystemd brings. What runs again is mapped again from the page cache.
 */
void resident_shed(void);
