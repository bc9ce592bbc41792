/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-unwind turns copies of user stacks into lists of callers. It is the only process that reads those
 * copies, and it reads tables that any user can have written. So it is apart from the daemon, which starts
 * another if it fails.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "unwind/unwinder.h"
#include "worker/privileges.h"

/* A table can ask for any amount of memory. */
#define MAX_DATA_SIZE (256 << 20)
#define KEPT_BUFFER_SIZE (256 << 10)

/* Returns 1 if there is a request, and 0 at the end of the stream. */
static int receive_request(Unwinder *u, UnwindRequest *request)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(N_COPY_SOURCES * sizeof(int))];
	} control = {};
	struct msghdr message = {
		.msg_iov = &(struct iovec){ request, sizeof(*request) },
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};
	ssize_t n = recvmsg(STDIN_FILENO, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC);
	const int *fds = (const int *)CMSG_DATA(&control.header);
	size_t n_fds = (MAX(control.header.cmsg_len, CMSG_LEN(0)) - CMSG_LEN(0)) / sizeof(int);
	int r = 0;

	if (n != sizeof(*request))
		return n < 0 && errno != ECONNRESET ? negative_errno() : 0;

	if (request->flags & UNWIND_HAS_RINGS)
		r = unwinder_set_rings(u, request, fds, n_fds);
	while (n_fds-- > 0)
		close(fds[n_fds]);
	return r ?: 1;
}

static int receive_body(const UnwindRequest *request, Buffer *body)
{
	uint64_t size = request->regions_size + request->jobs_size + request->files_size;

	if (size > UNWIND_MAX_REQUEST)
		return -EMSGSIZE;

	body->size = 0;
	if (!buffer_extend(body, size))
		return -ENOMEM;

	return size == 0 || recv(STDIN_FILENO, body->data, size, MSG_WAITALL) == (ssize_t)size ?
		       0 :
		       -EPIPE;
}

static int answer(Unwinder *u, const UnwindRequest *request, Buffer *body, Buffer *reply)
{
	int r = receive_body(request, body);

	reply->size = 0;
	buffer_put_u64(reply, 0);
	r = r			 ?:
		    reply->error ?:
		    unwinder_answer(u, request, reader_of(body->data, body->size), reply);
	if (r != 0)
		return r;

	*(uint64_t *)reply->data = reply->size - sizeof(uint64_t);
	r = file_write_fd(STDIN_FILENO, reply->data, reply->size);

	if (body->capacity + reply->capacity > KEPT_BUFFER_SIZE) {
		buffer_clear(body);
		buffer_clear(reply);
	}
	return r;
}

static int serve(UnwindProgress *progress)
{
	CLEANUP(buffer_clear) Buffer body = {}, reply = {};
	CLEANUP(unwinder_clear) Unwinder u;
	UnwindRequest request;
	int r;

	unwinder_init(&u, progress);
	while ((r = receive_request(&u, &request)) > 0) {
		r = answer(&u, &request, &body, &reply);
		if (r < 0)
			break;
	}

	return r < 0 ? log_error_errno(r, "Cannot answer the daemon") : 0;
}

static int run(int argc, char **argv)
{
	UnwindProgress *progress;
	int r;

	if (argc != 2 || !streq(argv[1], "-"))
		return log_error(-EINVAL, "Usage: pevd-unwind -");

	/* As pevd-keep, which opens the same files. */
	r = privileges_drop(CAPABILITY(CAP_DAC_READ_SEARCH) | CAPABILITY(CAP_SYS_PTRACE) |
			    CAPABILITY(CAP_CHECKPOINT_RESTORE));
	if (r < 0)
		return log_error_errno(r, "Cannot drop privileges");

	/* No core dump may have the stacks, and the next daemon needs the kernel's ring. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
	    prlimit(0, RLIMIT_DATA, &(struct rlimit){ MAX_DATA_SIZE, MAX_DATA_SIZE }, NULL) < 0)
		return log_error_errno(negative_errno(), "Cannot confine itself");

	/* systemd sends it to the whole unit, and the daemon then has a last batch. This ends with it. */
	(void)signal(SIGTERM, SIG_IGN);

	progress =
		mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED, STDOUT_FILENO, 0);
	if (progress == MAP_FAILED)
		return log_error_errno(negative_errno(), "Cannot map the standard output");

	return serve(progress);
}

static const char help[] =
	"Usage: pevd-unwind -\n"
	"\n"
	"Finds the callers in copies of user stacks. pevd runs it; see pevd(8).\n"
	"\n"
	"Example:\n"
	"  pevd-unwind -";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run(argc, argv) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
