/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* Warn that a file is past a limit. Any user can make such files, so a process tells only of ten. */
void refusal_log(const char *path, const char *reason);
/* The same, where its .dynsym still serves. */
void refusal_log_part(const char *path, const char *reason);
