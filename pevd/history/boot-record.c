/* SPDX-License-Identifier: GPL-2.0 */
#include "history/boot-record.h"
