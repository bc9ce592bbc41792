/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/fold-step.h"

/* After the last step: makes the new profile of what has been kept, in the memory of the old. */
int folder_finish(Folder *f, Profile **out);
