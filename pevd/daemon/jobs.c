/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/jobs.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "system/child.h"

#define MAX_RUNNING 2
#define MAX_JOBS 64
#define MAX_WORDS 16
#define MAX_WARNINGS_SIZE (12 << 10)
/* Frees the turn of a worker that hangs, as on a dead network file system. */
#define DEADLINE_USEC (600 * USEC_PER_SEC)

typedef struct Job {
	Jobs *jobs;
	struct Job *next;
	JobRequest request;
	Buffer words;
	int output, errors;
	sd_event_source *child, *deadline;
} Job;

struct Jobs {
	const Core *core;
	Job *first;
	uint64_t last_warnings; /* their hash */
};

static void start_jobs(Jobs *jobs);

static void job_free(Job *job)
{
	Job **link = &job->jobs->first;

	while (*link != job)
		link = &(*link)->next;
	*link = job->next;

	sd_event_source_disable_unref(job->deadline);
	sd_event_source_disable_unref(job->child);
	sd_bus_message_unref(job->request.call);
	closep(&job->output);
	closep(&job->errors);
	buffer_clear(&job->words);
	free(job);
}

static int reply_failure(const Job *job, const siginfo_t *info)
{
	char said[512] = "", text[TEXT_SIZE(sizeof(said))];

	if (info->si_code != CLD_EXITED)
		return sd_bus_reply_method_errorf(job->request.call, SD_BUS_ERROR_FAILED,
						  "pevd-worker was ended by a signal: %s",
						  strsignal(info->si_status));

	if (pread(job->errors, said, sizeof(said) - 1, 0) < 0)
		return negative_errno();

	said[strcspn(said, "\n")] = '\0';
	return sd_bus_reply_method_errorf(
		job->request.call,
		job->request.name_error ? job->request.name_error(info->si_status) :
					  SD_BUS_ERROR_FAILED,
		"%s", said[0] ? text_escape_into(text, said) : "pevd-worker failed.");
}

/* A worker that succeeds tells of the files that it has refused. `pevctl top` would repeat that. */
static void log_warnings(const Job *job)
{
	char said[MAX_WARNINGS_SIZE + 1], *rest = said;
	ssize_t n = pread(job->errors, said, MAX_WARNINGS_SIZE, 0);

	if (n <= 0 || hash_bytes(said, n) == job->jobs->last_warnings)
		return;

	job->jobs->last_warnings = hash_bytes(said, n);
	said[n] = '\0';
	for (const char *line; (line = strsep(&rest, "\n"));)
		if (line[0])
			log_warning("%s", line);
}

static int on_done(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	Job *job = userdata;
	Jobs *jobs = job->jobs;
	int r;

	if (!job->request.call) {
		log_warnings(job);
		if (info->si_code == CLD_EXITED)
			r = info->si_status == 0 ? memfd_seal(job->output) : -EIO;
		else
			r = info->si_status == SIGTERM ? -ECANCELED : -EIO;
		r = job->request.reply(&job->request, r ?: job->output);
	} else if (info->si_code == CLD_EXITED && info->si_status == 0) {
		log_warnings(job);
		r = memfd_seal(job->output) ?: job->request.reply(&job->request, job->output);
	} else {
		r = reply_failure(job, info);
	}
	if (r < 0 && job->request.call)
		(void)sd_bus_reply_method_errno(job->request.call, r, NULL);

	job_free(job);
	start_jobs(jobs);
	return 0;
}

static int on_deadline(sd_event_source *source, uint64_t usec, void *userdata)
{
	Job *job = userdata;

	return sd_event_source_send_child_signal(job->child, SIGKILL, NULL, 0);
}

static int write_piece(void *fd, const void *data, size_t size)
{
	return file_write_fd(*(int *)fd, data, size);
}

static int make_input(const Job *job)
{
	CLEANUP(closep) int fd = memfd_new("pevd-input");
	const Sink sink = { write_piece, &fd };
	CLEANUP(buffer_clear) Buffer bytes = { .sink = &sink };
	int r;

	if (fd < 0)
		return fd;

	query_encode(&job->request.query, &bytes);
	profile_encode(job->jobs->core->collector->state->profile, &bytes);
	if (job->request.put_more)
		job->request.put_more(job->request.userdata, &bytes);
	r = buffer_flush(&bytes) ?: memfd_seal(fd);

	return r < 0 ? r : TAKE_FD(fd);
}

static int job_start(Job *job)
{
	const char *argv[MAX_WORDS + 1] = { PEVD_LIBEXECDIR "/pevd-worker", job->request.command,
					    job->request.argument };
	CLEANUP(closep) int input = job->words.size > 0 ? memfd_new("pevd-input") : make_input(job);
	int r;

	for (size_t i = 0, at = 0; i < MAX_WORDS && at < job->words.size;
	     at += strlen(argv[i++]) + 1)
		argv[i] = (const char *)job->words.data + at;

	job->output = memfd_new("pevd-profile");
	job->errors = memfd_new("pevd-errors");
	r = MIN(input, MIN(job->output, job->errors));
	if (r >= 0)
		r = child_spawn(job->jobs->core->loop, (char **)argv,
				(int[]){ input, job->output, job->errors }, on_done, job,
				&job->child);
	if (r >= 0)
		r = sd_event_add_time_relative(job->jobs->core->loop, &job->deadline,
					       CLOCK_MONOTONIC, DEADLINE_USEC, 0, on_deadline, job);
	return r;
}

/* The jobs that run are the first of the list. */
static void start_jobs(Jobs *jobs)
{
	unsigned int running = 0;

	for (Job *job = jobs->first, *next; job && running < MAX_RUNNING && !jobs->core->failed;
	     job = next) {
		int r = job->child ? 0 : job_start(job);

		next = job->next;
		if (r >= 0) {
			running++;
			continue;
		}

		if (!job->request.call)
			(void)job->request.reply(&job->request, r);
		else
			(void)sd_bus_reply_method_errnof(job->request.call, r,
							 "Cannot run pevd-worker: %m");
		job_free(job);
	}
}

int jobs_reply_fd(const JobRequest *request, int fd)
{
	return sd_bus_reply_method_return(request->call, "h", fd);
}

int jobs_submit(Jobs *jobs, const JobRequest *request, sd_bus_error *error)
{
	Job **link = &jobs->first;
	unsigned int n = 0;

	for (; *link; link = &(*link)->next)
		n++;
	if (n >= MAX_JOBS)
		return sd_bus_error_set(error, SD_BUS_ERROR_LIMITS_EXCEEDED,
					"Too many profiles are being made. Try again later.");

	*link = malloc(sizeof(Job));
	if (!*link)
		return -ENOMEM;

	**link = (Job){ .jobs = jobs, .request = *request, .output = -1, .errors = -1 };
	sd_bus_message_ref(request->call);
	if (request->words)
		buffer_put(&(*link)->words, request->words->data, request->words->size);
	if ((*link)->words.error) {
		job_free(*link);
		return -ENOMEM;
	}

	start_jobs(jobs);
	return 1;
}

int jobs_new(const Core *core, Jobs **out)
{
	Jobs *jobs = malloc(sizeof(*jobs));

	if (!jobs)
		return -ENOMEM;

	*jobs = (Jobs){ .core = core };
	*out = jobs;
	return 0;
}

Jobs *jobs_free(Jobs *jobs)
{
	if (!jobs)
		return NULL;

	while (jobs->first)
		job_free(jobs->first);
	free(jobs);
	return NULL;
}
