/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/window.h"

#include <libgen.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "store/naming.h"

#define DOTS ".."
/* A boot that dies can take so much of its history with it. */
#define UNWRITTEN_NS (5 * NSEC_PER_MINUTE)

static bool join_folder(char out[PATH_MAX], const char *from, const char *up, const char *name)
{
	struct stat st;

	return snprintf(out, PATH_MAX, "%s/%s%s", from, up, name) < PATH_MAX &&
	       stat(out, &st) == 0 && S_ISDIR(st.st_mode);
}

/* In a copy of /var/lib/pevd, -D may name the whole, or either of its two folders. */
static const char *find_folder(char out[PATH_MAX], const char *directory, const char *name)
{
	char copy[PATH_MAX];
	const char *last;

	if (join_folder(out, directory, "", name))
		return out;

	snprintf(copy, sizeof(copy), "%s", directory);
	last = basename(copy);
	if ((streq(last, "boots") || streq(last, "history")) &&
	    join_folder(out, directory, "../", name))
		return out;

	return directory;
}

int window_open_history(const char *directory, History **out)
{
	char path[PATH_MAX];
	const char *folder = directory ? find_folder(path, directory, "history") : HISTORY_FOLDER;
	int r = directory ? history_open(folder, out) : history_open_running(out);

	if (r == -EACCES || r == -EPERM)
		return log_error(
			r,
			"You may not read %s. The history shows what every user did, so it is for root, and for whoever root gives a copy.",
			folder);

	return r < 0 ? log_error_errno(r, "Cannot read the history in %s", folder) : 0;
}

/* Of a time that came twice, a span takes in both. */
static int parse_time(const char *text, bool is_end, int64_t now, int64_t *out)
{
	const char *why;
	Timestamp time;

	if (timestamp_parse(text, now, &time, &why) < 0)
		return log_error(-EINVAL, "Cannot %s a span at \"%s\": %s.",
				 is_end ? "end" : "begin", text, why);

	if (time.first != time.last)
		log_warning(
			"\"%s\" came twice, because daylight saving ended. This takes the %s; to choose, add an offset such as +01:00.",
			text, is_end ? "second" : "first");

	*out = is_end ? time.last : time.first;
	return 0;
}

static int check_order(HistorySpan span, const char *since, const char *until)
{
	if (span.from < span.to || !since || !until)
		return 0;

	return log_error(-EINVAL,
			 "The span is empty: its beginning, \"%s\", is %s its end, \"%s\".", since,
			 span.from == span.to ? "the same as" : "after", until);
}

int window_parse_times(const char *since, const char *until, int64_t now, HistorySpan *out)
{
	int r = 0;

	*out = (HistorySpan){ NULL, INT64_MIN, INT64_MAX };
	if (since)
		r = parse_time(since, false, now, &out->from);
	if (until && r == 0)
		r = parse_time(until, true, now, &out->to);

	return r ?: check_order(*out, since, until);
}

/* The history goes by the kernels' IDs, and takes no notice of a soft reboot. */
static const HistoryBoot *find_kernel(History *history, const char *boot_id)
{
	size_t n;
	const HistoryBoot *boots = history_boots(history, &n);

	for (size_t i = 0; i < n; i++)
		if (boot_id_is_of_kernel(boots[i].id, boot_id))
			return &boots[i];

	return NULL;
}

static void set_boot(Window *w, const char *boot_id)
{
	const HistoryBoot *boot = find_kernel(w->history, boot_id);

	snprintf(w->boot_id, sizeof(w->boot_id), "%s", boot ? boot->id : boot_id);
	w->span = (HistorySpan){ w->boot_id, INT64_MIN, INT64_MAX };
	w->horizon = boot ? boot->end : 0;
}

/* Of a kernel's time, a boot has the part from its own start to that of the next soft reboot. */
static void cut_at_soft_reboots(Window *w, const char *records, const Boot *record)
{
	CLEANUP(boot_freep) Boot *next = NULL;
	char id[BOOT_ID_SIZE];

	w->span.from = record->soft_reboot.start;
	if (record->stopped != STOP_SOFT_REBOOT)
		return;

	boot_id_of_soft_reboot(boot_kernel_id(record), or_zero(record->soft_reboot.number) + 1, id);
	if (access(records ?: BOOTS_DIR, R_OK) == 0 &&
	    boots_find(records, id, WITH_SUMMARY, &next) == 0 && next->soft_reboot.is_known)
		w->span.to = next->soft_reboot.start;
	else if (record->shutdown.is_known)
		w->span.to = record->shutdown.end;
}

/* Where there are no records to count, an offset counts the history's own boots. */
static int count_boots(Window *w, const char *name, const char *from_id, long offset)
{
	size_t n;
	const HistoryBoot *boots = history_boots(w->history, &n);
	const HistoryBoot *from = from_id[0] ? find_kernel(w->history, from_id) : NULL;
	long at = from ? from - boots : offset > 0 ? -1 : (long)n - !from_id[0];

	if (offset < -at || offset >= (long)n - at)
		return log_error(-ENOENT, "The history has no boot %s; it has %zu in all.", name,
				 n);

	set_boot(w, boots[at + offset].id);
	return 0;
}

/* `records` is NULL for the running system's. `record` stays NULL if the boot has none. */
static int name_boot(Window *w, const char *records, const char *name, Boot **record)
{
	CLEANUP(catalog_clear) Catalog catalog = {};
	bool has_records = access(records ?: BOOTS_DIR, F_OK) == 0;
	char id[BOOT_ID_SIZE];
	long offset;
	int r;

	if (!boots_parse_name(name, id, &offset))
		return boots_read(&catalog, records, name, WITH_SUMMARY, record);

	r = !id[0] && offset <= 0 && !records ? boots_running_id(id) : 0;
	if (r < 0)
		return log_error_errno(r, "Cannot tell the running boot's ID from /proc");

	if (id[0] && offset == 0) {
		set_boot(w, id);
		if (has_records)
			(void)boots_find(records, id, WITH_SUMMARY, record);
		return 0;
	}

	r = has_records ? catalog_open(&catalog, records) : 0;
	if (r < 0 || catalog.entries.n == 0)
		return r ?: count_boots(w, name, id, offset);

	return boots_read(&catalog, records, name, WITH_SUMMARY, record);
}

static int find_boot(Window *w, const char *directory, const char *name)
{
	CLEANUP(boot_freep) Boot *record = NULL;
	char path[PATH_MAX];
	const char *records = directory ? find_folder(path, directory, "boots") : NULL;
	int r = name_boot(w, records, name, &record);

	if (record) {
		const HistoryBoot *saved = history_boot(w->history, boot_kernel_id(record));

		set_boot(w, boot_kernel_id(record));
		cut_at_soft_reboots(w, records, record);
		w->has_died =
			(record->stopped == STOP_PANIC || record->stopped == STOP_UNCLEAN) &&
			!(saved && record->death.is_known && saved->end >= record->death.time);
	}

	return r;
}

/* As name_boot(), but only for an earlier boot, and a file that can be read again. */
static int find_record(const char *records, const char *name, Boot **out)
{
	CLEANUP(catalog_clear) Catalog catalog = {};
	char id[BOOT_ID_SIZE];
	struct stat st;
	long offset;
	int r;

	if (!boots_parse_name(name, id, &offset))
		return stat(name, &st) == 0 && S_ISREG(st.st_mode) ?
			       boot_read(name, WITH_SUMMARY, out) :
			       0;
	if (access(records ?: BOOTS_DIR, R_OK) < 0 || (!id[0] && offset == 0 && !records))
		return 0;
	if (id[0] && offset == 0) {
		(void)boots_find(records, id, WITH_SUMMARY, out);
		return 0;
	}

	r = catalog_open(&catalog, records);
	return r < 0 || catalog.entries.n == 0 ?
		       r :
		       boots_read(&catalog, records, name, WITH_SUMMARY, out);
}

static bool is_in_history(const char *directory, const char *boot_id)
{
	CLEANUP(history_freep) History *history = NULL;
	char path[PATH_MAX];

	return history_open(directory ? find_folder(path, directory, "history") : HISTORY_FOLDER,
			    &history) == 0 &&
	       history_boot(history, boot_id);
}

int window_find_last_seconds(const WindowRequest *request, char out[PATH_MAX])
{
	const char *directory = request->directory;
	CLEANUP(boot_freep) Boot *record = NULL;
	char path[PATH_MAX];
	int r = 0;

	out[0] = '\0';
	if (request->boot && request->last_ns > 0 && !request->until)
		r = find_record(directory ? find_folder(path, directory, "boots") : NULL,
				request->boot, &record);
	if (record && record->death.is_known &&
	    (request->last_ns <= UNWRITTEN_NS || !is_in_history(directory, boot_kernel_id(record))))
		snprintf(out, PATH_MAX, "%s", record->path);
	return r;
}

/* Narrows a whole boot to the part from its first moment in a span of the wall clock to its last. */
static int narrow_boot(Window *w, HistorySpan wall)
{
	CLEANUP(history_answer_clear) HistoryAnswer answer = {};
	HistoryQuestion question = history_question(w->span);
	int64_t from = INT64_MAX, to = 0;
	int r = history_ask(w->history, &question, &answer);

	if (r < 0)
		return log_error_errno(r, "Cannot read the history");

	FOR_EACH(s, answer.stretches) {
		if (!known(s->offset) || s->end + s->offset <= wall.from ||
		    s->start + s->offset >= wall.to)
			continue;

		from = MIN(from, MAX(s->start + s->offset, wall.from) - s->offset);
		to = MAX(to, MIN(s->end + s->offset, wall.to) - s->offset);
	}

	w->span.to = MIN(w->span.to, to);
	w->span.from = MIN(MAX(w->span.from, from), w->span.to);
	return 0;
}

/* A copy ends with its data. */
static int64_t find_horizon(const History *history, const char *directory, int64_t now)
{
	size_t n;
	const HistoryBoot *boots = history_boots(history, &n);
	int64_t last = UNKNOWN;

	for (size_t i = 0; i < n; i++)
		last = MAX(last, boots[i].wall_end);

	return directory && known(last) ? last : MAX(last, now);
}

/* Within the latest boot it goes by uptime, which no step of the wall clock can shift. */
static void take_last(Window *w, int64_t length, const char *directory, int64_t now)
{
	char id[BOOT_ID_SIZE];
	size_t n;
	const HistoryBoot *boots = history_boots(w->history, &n), *latest = NULL;

	if (w->span.boot_id || w->span.to != INT64_MAX) {
		w->span.from =
			MAX(w->span.from,
			    MIN(w->span.to, w->span.boot_id ? w->horizon : INT64_MAX) - length);
		return;
	}

	if (directory && n > 0)
		latest = &boots[n - 1];
	else if (!directory && boots_kernel_id(id) == 0)
		latest = history_boot(w->history, id);

	if (latest) {
		int64_t end = directory ? latest->end : (int64_t)clock_now(CLOCK_BOOTTIME);

		if (end >= length || !known(latest->wall_end)) {
			set_boot(w, latest->id);
			w->horizon = MAX(w->horizon, end);
			w->span.from = end - length;
			return;
		}
	}

	/* An earlier boot's clock may have been ahead, and its data is not recent for that. */
	w->span.to = MAX(directory && latest ? UNKNOWN : now, latest ? latest->wall_end : UNKNOWN);
	w->span.from = MAX((directory ? w->span.to : now) - length, 0);
}

int window_init(Window *w, History *history, const WindowRequest *request, int64_t now)
{
	HistorySpan wall;
	int r = window_parse_times(request->since, request->until, now, &wall);

	if (r < 0)
		return r;

	*w = (Window){ history, wall, .horizon = find_horizon(history, request->directory, now) };
	if (request->boot)
		r = find_boot(w, request->directory, request->boot);
	if (request->boot && (request->since || request->until) && r == 0)
		r = narrow_boot(w, wall);
	if (r == 0 && request->last_ns > 0)
		take_last(w, (int64_t)MIN(request->last_ns, (uint64_t)HISTORY_MAX_NUMBER),
			  request->directory, now);

	return r;
}

bool window_is_range(const char *word)
{
	const char *dots = strstr(word, DOTS);

	return dots && dots[strlen(DOTS)] != '/' && (dots == word || dots[-1] != '/') &&
	       access(word, F_OK) < 0;
}

/* As in "yesterday 03:00..04:00" and "03:00..+10min". */
static bool follows_on(const char *until)
{
	until += strspn(until, " ");
	return *until == '+' || until[strspn(until, "0123456789")] == ':';
}

int window_init_range(Window *w, History *history, const char *directory, const char *range,
		      int64_t now)
{
	const char *until = strstr(range, DOTS) + strlen(DOTS);
	CLEANUP(freep) char *since = strndup(range, until - strlen(DOTS) - range);
	int r = 0;

	if (!since)
		return log_oom();

	*w = (Window){ history,
		       { NULL, INT64_MIN, INT64_MAX },
		       .horizon = find_horizon(history, directory, now) };
	if (since[0])
		r = parse_time(since, false, now, &w->span.from);
	if (until[0] && r == 0)
		r = parse_time(until, true, since[0] && follows_on(until) ? w->span.from : now,
			       &w->span.to);

	return r ?: check_order(w->span, since, until);
}

bool window_reach(const Window *w, HistorySpan *out)
{
	size_t n;
	const HistoryBoot *boots = history_boots(w->history, &n);

	*out = (HistorySpan){ w->span.boot_id, INT64_MAX, INT64_MIN };
	for (const HistoryBoot *b = boots; b < boots + n; b++) {
		int64_t from = MAX(w->span.boot_id ? b->start : b->wall_start, w->span.from);
		int64_t to = MIN(w->span.boot_id ? b->end : b->wall_end, w->span.to);

		if (from < to && (!w->span.boot_id || streq(b->id, w->span.boot_id))) {
			out->from = MIN(out->from, from);
			out->to = MAX(out->to, to);
		}
	}

	return out->from < out->to;
}
