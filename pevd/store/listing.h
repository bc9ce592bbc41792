/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "model/boot.h"

/* The files of a folder that are named like records. Nothing is opened. */

#define BOOTS_DIR "/var/lib/pevd/boots"

/* The hidden subfolder of a history, for what the check must not forget; see store/kept.h. */
#define KEPT_FOLDER ".pevd"
/* In there. The machine's ID follows, so that a later one replaces it, also in a copy of the folder. */
#define ACCEPTED_PREFIX "accepted-"

typedef struct Listed {
	char *path;
	size_t folder_length; /* of the path's start: its folder or, if it is kept, the one above */
	bool is_kept;
} Listed;

typedef struct Listing {
	Listed *files; /* by path, with 9 before 10 */
	size_t n;
	size_t n_skipped; /* subfolders that could not be listed, and files that are not regular */
} Listing;

/* With its subfolders. NULL is BOOTS_DIR, which is empty if it does not exist. It logs failures. */
int listing_read(const char *directory, Listing *out);
void listing_clear(Listing *listing);

/* The path to open for a `directory` as above. It may be made in `room`. */
const char *listing_folder(const char *directory, char room[PATH_MAX]);

/* The name of a file in the store. */
typedef struct StoredName {
	uint64_t sequence;
	char boot_id[BOOT_ID_SIZE];
} StoredName;

/* Returns what follows the number and the ID, or NULL if `text` does not begin with them. */
const char *stored_name_parse(const char *text, StoredName *out);
/* Returns `out`. */
char *stored_name_format(char out[NAME_MAX + 1], const StoredName *name, const char *suffix);
