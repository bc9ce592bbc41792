/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/sums.h"

/*
 * Adds the samples of many blocks up in bounded memory. They are first added up under their own file's
 * stacks, and from time to time moved to the result, so that each stack is looked up seldom.
 *
 * Nearly always all of them fit. Once they are seen not to, the question is begun again with `is_thrifty`,
 * and each move may then take its share of the room that is left.
 */
typedef struct Gatherer {
	Profile *result; /* borrowed */
	bool is_thrifty;
	uint64_t bytes_left,
		bytes_held; /* of the blocks that are still to come, and not yet moved */

	Stacks stacks;
	NamedCopier copier;
	SampleSums sums;
} Gatherer;

void gatherer_clear(Gatherer *g);

/* These return -ENOBUFS if they do not fit. Call the first after each file, and before the first. */
int gatherer_next_file(Gatherer *g);
int gatherer_add(Gatherer *g, Reader samples, const SampleChoice *choice);
