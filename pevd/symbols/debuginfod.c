/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/debuginfod.h"

#include <dlfcn.h>

#include "base/log.h"

#define LIBRARY "libdebuginfod.so.1"
#define VARIABLE "DEBUGINFOD_URLS"

/* With a length of 0, the build ID is in hex. */
typedef int Finder(void *client, const unsigned char *build_id, int length, char **path);

struct Debuginfod {
	void *client;
	void (*end)(void *client);
	Finder *finders[DEBUGINFOD_PROGRAM + 1];
	int error;
};

int debuginfod_new(Debuginfod **out)
{
	const char *urls = getenv(VARIABLE) ?: "";
	CLEANUP(freep) Debuginfod *d = calloc(1, sizeof(*d));
	void *library, *(*begin)(void);

	if (!d)
		return log_oom();
	if (!urls[strspn(urls, " ")])
		return log_error(
			-EINVAL,
			"--debuginfod needs a server's address in " VARIABLE
			", which is not set. sudo drops it, unless it is given after sudo.");

	library = dlopen(LIBRARY, RTLD_NOW);
	if (!library)
		return log_error(-ENOENT, "--debuginfod needs elfutils' libdebuginfod: %s.",
				 dlerror());

	begin = dlsym(library, "debuginfod_begin");
	d->end = dlsym(library, "debuginfod_end");
	d->finders[DEBUGINFOD_SYMBOLS] = dlsym(library, "debuginfod_find_debuginfo");
	d->finders[DEBUGINFOD_PROGRAM] = dlsym(library, "debuginfod_find_executable");
	if (begin && d->end && d->finders[DEBUGINFOD_SYMBOLS] && d->finders[DEBUGINFOD_PROGRAM])
		d->client = begin();
	if (!d->client)
		return log_error(-EIO, "Cannot start the client in " LIBRARY ".");

	*out = TAKE_PTR(d);
	return 0;
}

Debuginfod *debuginfod_free(Debuginfod *d)
{
	if (d)
		d->end(d->client);

	free(d);
	return NULL;
}

int debuginfod_fetch(Debuginfod *d, DebuginfodFile which, const char *build_id)
{
	int fd = d->error ?: d->finders[which](d->client, (const unsigned char *)build_id, 0, NULL);

	if (fd >= 0 || fd == -ENOENT || d->error)
		return fd;

	/* A server that does not answer would take its time again for each file. */
	if (fd != -EFBIG)
		d->error = fd;
	log_warning("debuginfod has not given the file with the build ID %s: %s.%s", build_id,
		    strerror(-fd), d->error ? " It is asked for no more; see " VARIABLE "." : "");
	return fd;
}
