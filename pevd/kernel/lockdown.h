/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* -EPERM under lockdown=confidentiality, 0 if not, and another error if that cannot be told. */
int lockdown_check(void);
