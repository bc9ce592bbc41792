/* SPDX-License-Identifier: GPL-2.0 */
#include "store/convert.h"

#include <fcntl.h>

#include "base/file.h"
#include "record/file.h"
#include "record/json.h"

static int compare_with(const Boot *boot, const Record *record)
{
	CLEANUP(buffer_clear) Buffer before = {}, after = {};
	CLEANUP(boot_freep) Boot *again = boot_new();
	Why why;
	int r = again ? record_unpack(record, again, WITH_ALL, &why) : -ENOMEM;

	if (r < 0)
		return r;

	boot_put_json(boot, false, &before);
	boot_put_json(again, false, &after);
	if (before.error || after.error)
		return -ENOMEM;

	return before.size == after.size && memcmp(before.data, after.data, before.size) == 0 ?
		       0 :
		       -EBADMSG;
}

int record_convert(const char *path, int64_t number, Buffer *out)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	Why why;
	int r = boot_load(path, WITH_ALL, &boot, &why);

	if (!boot)
		return r;

	/* Someone has added to it, and that must not be lost. */
	if (r > 0)
		r = file_read(AT_FDCWD, path, &record.original);

	if (!known(boot->number))
		boot->number = number;
	r = r ?: record_pack(&record, boot, WITH_ALL, &why) ?: compare_with(boot, &record);
	if (r < 0)
		return r;

	record_put_tar(&record, out);
	return out->error;
}
