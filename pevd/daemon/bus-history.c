/* SPDX-License-Identifier: GPL-2.0 */

/* The calls that have a span. pevd-worker reads the history for them, and only for root. */

#include "daemon/bus-history.h"

#include <inttypes.h>

#include "base/file.h"
#include "daemon/bus-values.h"
#include "model/recall.h"
#include "system/bus-names.h"

#define ONLY_ROOT "The history shows what every user did, so only root may ask about a span."

/* A call that waits for the bus to say who has made it. */
typedef struct Pending {
	Jobs *jobs;
	sd_bus_message *call;
	Buffer words;
} Pending;

static void pending_free(void *userdata)
{
	Pending *p = userdata;

	sd_bus_message_unref(p->call);
	buffer_clear(&p->words);
	free(p);
}

static void put_text(Buffer *words, const char *text)
{
	buffer_put(words, text ?: "", strlen(text ?: "") + 1);
}

static void put_number(Buffer *words, bool is_given, uint64_t number)
{
	if (is_given)
		buffer_printf(words, "%" PRIu64, number);
	put_text(words, "");
}

static void put_time(Buffer *words, const char *text, bool has_ns, uint64_t ns)
{
	if (has_ns)
		buffer_printf(words, "@%" PRIu64 ".%09" PRIu64, ns / NSEC_PER_SEC,
			      ns % NSEC_PER_SEC);
	put_text(words, text);
}

/* In the order of RecallWord. */
static int put_words(Buffer *words, sd_bus_message *call, const Options *o)
{
	put_text(words, PEVD_LIBEXECDIR "/pevd-worker");
	put_text(words, "recall");
	put_text(words, sd_bus_message_get_member(call));
	put_text(words, o->boot);
	put_time(words, o->since, o->given & OPTION_SINCE_NS, o->since_ns);
	put_time(words, o->until, o->given & OPTION_UNTIL_NS, o->until_ns);
	put_number(words, o->given & OPTION_LAST_NS, o->last_ns);
	put_text(words, o->event);
	put_text(words, o->unit);
	put_number(words, o->given & OPTION_CPU, o->cpu);
	put_text(words, o->format);
	put_text(words, o->by);
	put_number(words, true, options_rows(o));
	return words->error;
}

static void copy_value(Values *v, Reader *in)
{
	char type;

	reader_get(in, &type, 1);
	if (type == RECALL_CLOSE)
		values_close(v);
	else if (type == SD_BUS_TYPE_STRING)
		values_add(v, "s", reader_string(in));
	else if (type == SD_BUS_TYPE_UINT32)
		values_add(v, "u", (uint32_t)reader_u64(in));
	else if (type == SD_BUS_TYPE_UINT64 || type == SD_BUS_TYPE_INT64)
		values_add(v, (char[]){ type, '\0' }, reader_u64(in));
	else
		values_open(v, type, reader_string(in));

	values_fail(v, in->error);
}

static int reply_values(const JobRequest *request, int fd)
{
	CLEANUP(buffer_clear) Buffer bytes = {};
	Values v = values_new_reply(request->call);
	Reader in;

	values_fail(&v, file_read_fd(fd, &bytes));
	for (in = reader_of(bytes.data, bytes.size); in.left > 0 && v.error >= 0;)
		copy_value(&v, &in);

	return values_send(&v);
}

static const char *name_error(int status)
{
	return status == RECALL_INVALID_ARGS  ? SD_BUS_ERROR_INVALID_ARGS :
	       status == RECALL_NO_SUCH_EVENT ? PEVD_ERROR_NO_SUCH_EVENT :
	       status == RECALL_UNAVAILABLE   ? PEVD_ERROR_UNAVAILABLE :
						SD_BUS_ERROR_FAILED;
}

static int submit(const Pending *p, sd_bus_error *error)
{
	JobRequest request = {
		.call = p->call,
		.words = &p->words,
		.reply = sd_bus_message_is_method_call(p->call, NULL, "Profile") ? jobs_reply_fd :
										   reply_values,
		.name_error = name_error,
	};

	return jobs_submit(p->jobs, &request, error);
}

static int on_caller(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	const Pending *p = userdata;
	uint32_t uid;
	int r;

	if (sd_bus_message_is_method_error(reply, NULL) ||
	    sd_bus_message_read(reply, "u", &uid) <= 0 || uid != 0)
		r = sd_bus_error_set(&error, SD_BUS_ERROR_ACCESS_DENIED, ONLY_ROOT);
	else
		r = submit(p, &error);

	if (r < 0)
		(void)sd_bus_reply_method_errno(p->call, r, &error);
	return 0;
}

/* sd_bus_query_sender_creds() would wait for the bus's answer. It takes `p` over. */
static int ask_for_caller(Pending *p)
{
	CLEANUP(sd_bus_slot_unrefp) sd_bus_slot *slot = NULL;
	int r = sd_bus_call_method_async(sd_bus_message_get_bus(p->call), &slot,
					 "org.freedesktop.DBus", "/org/freedesktop/DBus",
					 "org.freedesktop.DBus", "GetConnectionUnixUser", on_caller,
					 p, "s", sd_bus_message_get_sender(p->call));

	if (r < 0) {
		pending_free(p);
		return r;
	}

	sd_bus_slot_set_destroy_callback(slot, pending_free);
	return sd_bus_slot_set_floating(slot, true) < 0 ? -EIO : 1;
}

static int check_options(const Options *o, sd_bus_error *error)
{
	if (o->given & OPTION_PHASE)
		return bus_invalid_args(error, "Phase and a span exclude each other.");
	if (__builtin_popcount(o->given & (OPTION_SINCE | OPTION_SINCE_NS | OPTION_LAST_NS)) > 1)
		return bus_invalid_args(error, "Since, SinceNs and LastNs exclude each other.");
	if (o->given & OPTION_UNTIL && o->given & OPTION_UNTIL_NS)
		return bus_invalid_args(error, "Until and UntilNs exclude each other.");
	if (o->given & OPTION_LAST_NS && o->last_ns == 0)
		return bus_invalid_args(error, "LastNs must be more than 0.");
	if ((o->since && !o->since[0]) || (o->until && !o->until[0]))
		return bus_invalid_args(error, "Since and Until take a time, as journalctl does.");

	return o->boot ? options_check_boot(o, error) : 0;
}

static int recall(BusObject *o, sd_bus_message *call, const Options *options, sd_bus_error *error)
{
	int r = check_options(options, error);
	Pending *p;

	if (r < 0)
		return r;

	p = malloc(sizeof(*p));
	if (!p)
		return -ENOMEM;

	*p = (Pending){ o->explainers, sd_bus_message_ref(call), {} };
	r = put_words(&p->words, call, options);
	/* Only root can reach the private socket. */
	if (r == 0 && sd_bus_is_bus_client(sd_bus_message_get_bus(call)))
		return ask_for_caller(p);

	r = r ?: submit(p, error);
	pending_free(p);
	return r;
}

int bus_history_begin_call(BusObject *o, sd_bus_message *call, unsigned int allowed,
			   Options *options, sd_bus_error *error)
{
	int r = options_read(call, allowed | OPTION_SPAN, options, error);

	if (r < 0)
		return r;
	if (options->given & OPTION_SPAN & ~allowed ||
	    options->last_ns > PROFILE_RECENT_MINUTES * NSEC_PER_MINUTE)
		return recall(o, call, options, error);

	return options_drain(o, options, error);
}
