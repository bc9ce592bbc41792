/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* All of pevd-worker. In an initramfs, which is short of room, that is a link to pevctl. */
int worker_main(int argc, char **argv);
