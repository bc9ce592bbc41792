/* SPDX-License-Identifier: GPL-2.0 */
#include "record/input.h"

#include "record/layout.h"

/* A summary fits in the first page, and the disk need not be asked for more. */
#define BUFFER_SIZE 4096

int input_open(Input *in, int fd, Why *why)
{
	*in = (Input){ .file = gzdopen(fd, "r"), .fd = fd };
	if (!in->file) {
		close(fd);
		return why_set_errno(why, -ENOMEM);
	}

	gzbuffer(in->file, BUFFER_SIZE);
	return 0;
}

void input_close(Input *in)
{
	gzclose(TAKE_PTR(in->file));
}

int input_read(Input *in, void *out, size_t size, Why *why)
{
	int n = gzread(in->file, out, size), error = errno, status;

	gzerror(in->file, &status);
	if (status == Z_ERRNO || status == Z_MEM_ERROR)
		return why_set_errno(why, status == Z_ERRNO ? -(error ?: EIO) : -ENOMEM);
	if (status == Z_BUF_ERROR)
		return why_set(why, -EBADMSG, "it is cut short");
	if (status != Z_OK || n < 0)
		return why_set(why, -EBADMSG, "its gzip data is damaged");

	in->position += n;
	if (in->position > RECORD_MAX_TEXT)
		return why_set(why, -EFBIG, "it holds more than %d MiB", RECORD_MAX_TEXT >> 20);
	return n;
}

int input_finish(Input *in, Why *why)
{
	char rest[16384];
	int r;

	do
		r = input_read(in, rest, sizeof(rest), why);
	while (r > 0);

	return r;
}
