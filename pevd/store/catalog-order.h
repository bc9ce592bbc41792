/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "store/catalog.h"

/* Sorts entries of different boots, oldest first. It logs nothing. */
int catalog_order(CatalogEntry *entries, size_t n);
