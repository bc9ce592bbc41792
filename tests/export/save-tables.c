/* SPDX-License-Identifier: GPL-2.0 */
/* Does to the modules of the request on stdin what recording a boot does: names, saves and adopts. */
#include "base/file.h"
#include "model/query.h"
#include "symbols/module-table.h"
#include "symbols/namer.h"

int main(void)
{
	CLEANUP(buffer_clear) Buffer input = {};
	CLEANUP(profile_freep) Profile *profile = NULL;
	CLEANUP(namer_freep) Namer *namer = NULL;
	int r = file_read_fd(STDIN_FILENO, &input);
	Reader in = reader_of(input.data, input.size);
	Query query;

	r = r					  ?:
		    query_decode(&in, &query)	  ?:
		    profile_decode(&in, &profile) ?:
						    namer_new(profile, &namer);
	if (r != 0 || namer_name(namer, STACK_ROOT + 1) < 0)
		return EXIT_FAILURE;

	namer_save_module_tables(namer);
	return module_tables_adopt() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
