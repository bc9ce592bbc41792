/* SPDX-License-Identifier: GPL-2.0 */
#include "check/check.h"
