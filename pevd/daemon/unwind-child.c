/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/unwind-child.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "system/child.h"

#define UNWIND_PATH PEVD_LIBEXECDIR "/pevd-unwind"
/* For which it may get nowhere. The kernel's rings hold what comes meanwhile. */
#define STALL_SECONDS 5
/* The mean time between starts, and how many may come at once. */
#define START_INTERVAL (30 * NSEC_PER_SEC)
#define START_BURST 4
#define MAX_REFUSED 4096

typedef struct Refused {
	uint64_t key; /* a hash of the file, as a request has it */
} Refused;

void unwind_child_init(UnwindChild *c, sd_event *loop)
{
	*c = (UnwindChild){ .loop = loop, .socket = -1, .refused = TABLE_OF(Refused) };
}

static void stop(UnwindChild *c)
{
	c->process = child_abandon(c->process);
	if (c->progress)
		munmap(c->progress, sizeof(*c->progress));
	c->progress = NULL;
	closep(&c->socket);
	c->socket = -1;
	memset(c->ring_ids, 0, sizeof(c->ring_ids));
}

void unwind_child_clear(UnwindChild *c)
{
	stop(c);
	table_clear(&c->refused);
}

static int on_exit_early(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	UnwindChild *c = userdata;

	c->process = sd_event_source_disable_unref(c->process);
	stop(c);
	return 0;
}

static bool may_start(UnwindChild *c)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC);

	if (c->starts_due > now + (START_BURST - 1) * START_INTERVAL)
		return false;

	c->starts_due = MAX(c->starts_due, now) + START_INTERVAL;
	return true;
}

static int start(UnwindChild *c)
{
	const struct timeval stall = { .tv_sec = STALL_SECONDS };
	CLEANUP(closep) int page = memfd_new("pevd-unwind");
	CLEANUP(closep) int other = -1;
	int pair[2];
	void *p;

	if (page < 0)
		return page;
	if (ftruncate(page, sizeof(*c->progress)) < 0 ||
	    fcntl(page, F_ADD_SEALS, F_SEAL_SHRINK) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return negative_errno();

	c->socket = pair[0];
	other = pair[1];
	p = mmap(NULL, sizeof(*c->progress), PROT_READ | PROT_WRITE, MAP_SHARED, page, 0);
	if (p == MAP_FAILED)
		return negative_errno();

	c->progress = p;
	c->progress->file = UNWIND_NO_FILE;
	if (setsockopt(c->socket, SOL_SOCKET, SO_RCVTIMEO, &stall, sizeof(stall)) < 0 ||
	    setsockopt(c->socket, SOL_SOCKET, SO_SNDTIMEO, &stall, sizeof(stall)) < 0)
		return negative_errno();

	return child_spawn(c->loop, (char *[]){ UNWIND_PATH, "-", NULL },
			   (int[]){ other, page, -1 }, on_exit_early, c, &c->process);
}

static int send_all(const UnwindChild *c, const Buffer *bytes, const int *fds, size_t n_fds)
{
	union {
		struct cmsghdr header;
		char room[CMSG_SPACE(N_COPY_SOURCES * sizeof(int))];
	} control = { .room = {} };
	struct iovec rest = { bytes->data, bytes->size };
	struct msghdr message = {
		.msg_iov = &rest,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = n_fds > 0 ? CMSG_SPACE(n_fds * sizeof(int)) : 0,
	};

	control.header.cmsg_len = CMSG_LEN(n_fds * sizeof(int));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), fds, n_fds * sizeof(int));

	while (rest.iov_len > 0) {
		ssize_t n = sendmsg(c->socket, &message, MSG_NOSIGNAL);

		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return errno == EAGAIN ? -ETIMEDOUT : negative_errno();

		rest = (struct iovec){ (uint8_t *)rest.iov_base + n, rest.iov_len - n };
		message.msg_controllen = 0;
	}

	return 0;
}

static int receive_all(const UnwindChild *c, void *out, size_t size)
{
	while (size > 0) {
		uint32_t steps = c->progress->steps;
		ssize_t n = recv(c->socket, out, size, 0);

		if (n < 0 && (errno == EINTR || (errno == EAGAIN && c->progress->steps != steps)))
			continue;
		if (n <= 0)
			return n == 0 ? -EPIPE : errno == EAGAIN ? -ETIMEDOUT : negative_errno();

		out = (uint8_t *)out + n;
		size -= n;
	}

	return 0;
}

static int receive_results(const UnwindChild *c, Buffer *results)
{
	uint64_t size;
	int r = receive_all(c, &size, sizeof(size));

	if (r < 0)
		return r;
	if (size > UNWIND_MAX_REQUEST)
		return -EMSGSIZE;

	results->size = 0;
	return buffer_extend(results, size) ? receive_all(c, results->data, size) : -ENOMEM;
}

static uint64_t hash_of(const char *file)
{
	return hash_bytes(file, strlen(file));
}

static int put_request(const UnwindChild *c, UnwindRequest request, const UnwindQuestion *question,
		       Buffer *out)
{
	size_t before;

	buffer_put(out, &request, sizeof(request));
	if (!question)
		return out->error;

	buffer_put(out, question->regions->data, question->regions->size);
	buffer_put(out, question->jobs->data, question->jobs->size);
	before = out->size;
	for (uint32_t i = 0; i < pool_size(question->files); i++) {
		const char *file = pool_get(question->files, i);

		if (c->refused.n > 0 && table_find(&c->refused, &(uint64_t){ hash_of(file) }))
			file = "";
		buffer_put(out, file, strlen(file) + 1);
	}

	request.regions_size = question->regions->size;
	request.jobs_size = question->jobs->size;
	request.files_size = out->size - before;
	if (!out->error)
		memcpy(out->data, &request, sizeof(request));
	return out->error;
}

static int exchange(UnwindChild *c, UnwindRequest request, const CopyRing *const *rings,
		    const UnwindQuestion *question, Buffer *results)
{
	CLEANUP(buffer_clear) Buffer bytes = {};
	int fds[N_COPY_SOURCES];
	size_t n_fds = 0;

	for (CopySource source = 0; source < N_COPY_SOURCES; source++) {
		request.rings[source].id = rings[source]->id;
		request.rings[source].size = rings[source]->size;
		if (rings[source]->id != 0)
			fds[n_fds++] = rings[source]->fd;
		if (rings[source]->id != c->ring_ids[source])
			request.flags |= UNWIND_HAS_RINGS;
		c->ring_ids[source] = rings[source]->id;
	}

	return put_request(c, request, question, &bytes)				      ?:
		       send_all(c, &bytes, fds, request.flags & UNWIND_HAS_RINGS ? n_fds : 0) ?:
		       receive_results(c, results);
}

static void blame(UnwindChild *c, const UnwindQuestion *question, int error)
{
	const char *how = error == -ETIMEDOUT ? "hung" : "failed";
	CLEANUP(freep) char *name = NULL;
	uint32_t file = c->progress->file;
	const char *key;

	snprintf(c->fault, sizeof(c->fault), UNWIND_PATH " has %s", how);
	if (!question || file >= pool_size(question->files)) {
		log_warning("%s.", c->fault);
		return;
	}

	if (c->refused.n >= MAX_REFUSED)
		table_clear(&c->refused);

	key = pool_get(question->files, file);
	(void)table_add(&c->refused, &(uint64_t){ hash_of(key) });
	name = text_escape(strchr(key, ' ') + 1);
	log_warning("pevd-unwind has %s on %s, so stacks are cut there.", how, name ?: "a file");
}

int unwind_child_call(UnwindChild *c, UnwindRequest request,
		      const CopyRing *const rings[N_COPY_SOURCES], const UnwindQuestion *question,
		      Buffer *results)
{
	int r = -ESRCH;

	for (int i = 0; i < 2 && r < 0 && (c->progress || may_start(c)); i++) {
		r = c->progress ? 0 : start(c);
		if (r != 0) {
			if (!c->fault[0])
				log_warning_errno(r, "Cannot run " UNWIND_PATH
						     ", so user stacks have no callers");
			snprintf(c->fault, sizeof(c->fault), "cannot run " UNWIND_PATH ": %s",
				 strerror(-r));
			stop(c);
			return r;
		}

		r = exchange(c, request, rings, question, results);
		if (r < 0) {
			blame(c, question, r);
			stop(c);
		}
	}

	if (r == 0)
		c->fault[0] = '\0';
	return r;
}
