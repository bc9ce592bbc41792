/* SPDX-License-Identifier: GPL-2.0 */

/*
 * There are two ways to hear from systemd, and the first to bring the news counts.
 *
 * The system bus is the cheap one: it comes up late in the boot, and passes on only the one signal. But
 * it may never come, and a subscription can get lost when it or systemd is restarted.
 *
 * systemd's own socket needs no subscription, and hangs up when systemd goes away, so nothing can be
 * missed on it. But connecting costs PID 1 millions of instructions, and it then signals every change
 * of every unit. So only a boot that is slow anyway gets such a connection.
 *
 * On either, we listen first and ask afterwards, so that the end cannot fall between the two.
 */

#include "system/boot-watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "system/overdue.h"
#include "system/systemd.h"

#define DBUS "org.freedesktop.DBus"
#define RECORD_UNIT "pevd-record.service"

/* How long after our start the system bus must be there, and must have brought the news. */
#define BUS_PATIENCE_NS (5 * NSEC_PER_SEC)
#define NEWS_PATIENCE_NS (30 * NSEC_PER_SEC)
/* Between looks for the usual time, while /var may be yet to come. */
#define LOOK_UP_NS (5 * NSEC_PER_SEC)
#define RETRY_NS (2 * NSEC_PER_SEC)
#define ACCURACY_USEC (50 * USEC_PER_MSEC)

struct BootWatch {
	BootHandlers handlers;
	uint64_t began_ns, deadline_ns;
	uint64_t untimed_ns; /* the start of a soft reboot that systemd does not time, or 0 */
	uint64_t overdue_ns; /* 0 while it is not known */
	sd_event_source *timer; /* for connecting to systemd's own socket */
	sd_event_source *look_up;

	sd_bus *direct;
	sd_bus_slot *bus_finished, *bus_appeared; /* NULL while there is no system bus */
	sd_bus_slot *starting; /* the call that starts the recorder for the finished boot */

	bool has_finished, wants_record, is_done;
};

static int wake_at(BootWatch *w, uint64_t ns)
{
	int r = sd_event_source_set_time(w->timer, ns / 1000);

	return r < 0 ? r : sd_event_source_set_enabled(w->timer, SD_EVENT_ONESHOT);
}

static int retry(BootWatch *w)
{
	return w->is_done ? 0 : wake_at(w, clock_now(CLOCK_MONOTONIC) + RETRY_NS);
}

/* How long after the real root's start the recorder is first needed. */
static uint64_t first_due(const BootWatch *w)
{
	return MIN(w->overdue_ns ?: OVERDUE_WITHOUT_HISTORY_NS, w->deadline_ns);
}

static int call_manager(sd_bus *bus, const char *method)
{
	return sd_bus_call_method_async(bus, NULL, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, method,
					NULL, NULL, NULL);
}

static int ask_object(BootWatch *w, sd_bus *bus, const char *path, const char *interface,
		      const char *property, sd_bus_message_handler_t handler)
{
	int r = sd_bus_call_method_async(bus, NULL, SYSTEMD, path,
					 "org.freedesktop.DBus.Properties", "Get", handler, w, "ss",
					 interface, property);

	return r < 0 ? retry(w) : 0;
}

static int ask(BootWatch *w, sd_bus *bus, const char *property, sd_bus_message_handler_t handler)
{
	return ask_object(w, bus, SYSTEMD_PATH, SYSTEMD_MANAGER, property, handler);
}

static int read_time(sd_bus_message *reply, uint64_t *ns)
{
	int r = -sd_bus_message_get_errno(reply) ?: sd_bus_message_read(reply, "v", "t", ns);

	*ns *= 1000;
	return r;
}

static void finish(BootWatch *w, bool is_recording)
{
	boot_watch_disconnect(w);
	w->direct = sd_bus_close_unref(w->direct);
	(void)sd_event_source_set_enabled(w->timer, SD_EVENT_OFF);
	(void)sd_event_source_set_enabled(w->look_up, SD_EVENT_OFF);

	w->is_done = true;
	w->handlers.done(is_recording, w->handlers.userdata);
}

/* Whether systemd itself has answered, if only that the unit is masked or the machine going down. */
static bool is_settled(sd_bus_message *reply)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	if (!error || sd_bus_error_has_name(error, SYSTEMD ".UnitMasked"))
		return true;

	log_warning("Cannot start " RECORD_UNIT ": %s", error->message ?: error->name);
	return startswith(error->name, SYSTEMD ".") ||
	       (sd_bus_is_bus_client(sd_bus_message_get_bus(reply)) <= 0 &&
		!sd_bus_error_has_name(error, SD_BUS_ERROR_NO_REPLY));
}

static int on_started(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	BootWatch *w = userdata;

	w->starting = sd_bus_slot_unref(w->starting);
	if (!is_settled(reply))
		return retry(w);

	finish(w, !sd_bus_message_is_method_error(reply, NULL));
	return 0;
}

/* The recorder stays until the boot has finished, and so do we. */
static int on_started_early(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	return is_settled(reply) ? 0 : retry(userdata);
}

/* The mode "fail" replaces no job, so it cannot cancel a shutdown. */
static int start_recorder(BootWatch *w, sd_bus *bus, sd_bus_slot **slot,
			  sd_bus_message_handler_t handler)
{
	int r = sd_bus_call_method_async(bus, slot, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					 "StartUnit", handler, w, "ss", RECORD_UNIT, "fail");

	return r < 0 ? retry(w) : 0;
}

static int on_userspace_time(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	BootWatch *w = userdata;
	uint64_t ns = 0, passed;

	if (w->has_finished)
		return 0;
	if (read_time(reply, &ns) < 0)
		return retry(w);

	ns = MAX(ns, w->untimed_ns);
	passed = clock_now(CLOCK_MONOTONIC) - ns;
	if (passed < first_due(w))
		return wake_at(w, ns + MIN(first_due(w), INT64_MAX) + 1000);
	/* In case the recorder has gone by then. */
	if (passed < w->deadline_ns)
		(void)wake_at(w, ns + MIN(w->deadline_ns, INT64_MAX) + 1000);

	return start_recorder(w, sd_bus_message_get_bus(reply), NULL, on_started_early);
}

static int on_finish_time(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	sd_bus *bus = sd_bus_message_get_bus(reply);
	BootWatch *w = userdata;
	uint64_t ns = 0;

	if (w->is_done || w->starting)
		return 0;
	/* If systemd has left the system bus, on_appeared() will ask again. */
	if (read_time(reply, &ns) < 0)
		return bus == w->direct ? retry(w) : 0;
	if (ns <= w->untimed_ns)
		return bus == w->direct ?
			       ask(w, bus, "UserspaceTimestampMonotonic", on_userspace_time) :
			       0;

	/* While anyone is subscribed, systemd signals every change of every unit. */
	if (w->bus_finished)
		(void)call_manager(sd_bus_slot_get_bus(w->bus_finished), "Unsubscribe");
	if (!w->has_finished)
		w->wants_record = w->handlers.finished(ns, w->handlers.userdata);
	w->has_finished = true;
	if (w->wants_record)
		return start_recorder(w, bus, &w->starting, on_started);

	finish(w, false);
	return 0;
}

static int ask_if_finished(BootWatch *w, sd_bus *bus)
{
	if (w->untimed_ns)
		return ask_object(w, bus, DEFAULT_TARGET_PATH, SYSTEMD_UNIT,
				  "ActiveEnterTimestampMonotonic", on_finish_time);

	return ask(w, bus, "FinishTimestampMonotonic", on_finish_time);
}

static int on_finished(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	const char *unit = NULL;

	if (sd_bus_message_is_signal(signal, NULL, "JobRemoved") > 0 &&
	    (sd_bus_message_read(signal, "uos", NULL, NULL, &unit) <= 0 ||
	     !endswith(unit, ".target")))
		return 0;

	return ask_if_finished(userdata, sd_bus_message_get_bus(signal));
}

static int listen_for_finish(BootWatch *w, sd_bus *bus, sd_bus_slot **slot)
{
	return sd_bus_match_signal_async(bus, slot, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					 w->untimed_ns ? "JobRemoved" : "StartupFinished",
					 on_finished, NULL, w);
}

static int subscribe_and_ask(BootWatch *w, sd_bus *bus)
{
	int r = call_manager(bus, "Subscribe");

	return r < 0 ? r : ask_if_finished(w, bus);
}

static int on_appeared(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	return subscribe_and_ask(userdata, sd_bus_message_get_bus(signal));
}

/* A call to systemd before it is on the bus would have the bus try to start it, which takes longer. */
static int on_owner(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	const BootWatch *w = userdata;

	return w->is_done || sd_bus_message_is_method_error(reply, NULL) ?
		       0 :
		       on_appeared(reply, userdata, error);
}

int boot_watch_connect(BootWatch *w, sd_bus *bus)
{
	int r;

	boot_watch_disconnect(w);
	if (w->is_done)
		return 0;

	r = listen_for_finish(w, bus, &w->bus_finished);
	if (r >= 0)
		r = sd_bus_add_match_async(bus, &w->bus_appeared,
					   "type='signal',sender='" DBUS "',"
					   "member='NameOwnerChanged',arg0='" SYSTEMD "'",
					   on_appeared, NULL, w);
	if (r >= 0)
		r = sd_bus_call_method_async(bus, NULL, DBUS, "/org/freedesktop/DBus", DBUS,
					     "GetNameOwner", on_owner, w, "s", SYSTEMD);

	return r;
}

void boot_watch_disconnect(BootWatch *w)
{
	w->bus_finished = sd_bus_slot_unref(w->bus_finished);
	w->bus_appeared = sd_bus_slot_unref(w->bus_appeared);
	if (w->starting) {
		w->starting = sd_bus_slot_unref(w->starting);
		(void)retry(w);
	}
}

static int on_hung_up(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	return retry(userdata);
}

static int connect_directly(BootWatch *w, sd_event *loop)
{
	int r;

	w->direct = sd_bus_close_unref(w->direct);
	r = systemd_connect(&w->direct);
	if (r >= 0)
		r = sd_bus_attach_event(w->direct, loop, SD_EVENT_PRIORITY_NORMAL);
	/* That would wait for systemd, before the last drain. */
	if (r >= 0)
		r = sd_bus_set_close_on_exit(w->direct, false);
	if (r >= 0)
		r = sd_bus_match_signal_async(w->direct, NULL, NULL, NULL,
					      "org.freedesktop.DBus.Local", "Disconnected",
					      on_hung_up, NULL, w);

	return r < 0 ? r : listen_for_finish(w, w->direct, NULL);
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	BootWatch *w = userdata;
	uint64_t news_due;

	w->overdue_ns = w->overdue_ns ?: overdue_read();
	news_due = w->began_ns + MIN(NEWS_PATIENCE_NS, first_due(w));
	if (w->bus_finished && !w->has_finished && clock_now(CLOCK_MONOTONIC) < news_due)
		return wake_at(w, news_due);

	w->starting = sd_bus_slot_unref(w->starting);
	if (connect_directly(w, sd_event_source_get_event(source)) < 0)
		return retry(w);

	return ask_if_finished(w, w->direct);
}

static int on_look_up(sd_event_source *source, uint64_t usec, void *userdata)
{
	BootWatch *w = userdata;

	if (w->overdue_ns || usec * 1000 > w->began_ns + OVERDUE_WITHOUT_HISTORY_NS)
		return 0;

	w->overdue_ns = overdue_read();
	if (w->overdue_ns)
		return retry(w);

	return sd_event_source_set_time_relative(source, LOOK_UP_NS / 1000) ?:
		       sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

int boot_watch_set_deadline(BootWatch *w, uint64_t deadline_ns)
{
	if (w->is_done || deadline_ns == w->deadline_ns)
		return 0;

	w->deadline_ns = deadline_ns;
	return retry(w);
}

int boot_watch_new(sd_event *loop, const RunningBoot *boot, uint64_t deadline_ns,
		   const BootHandlers *handlers, BootWatch **out)
{
	CLEANUP(boot_watch_freep) BootWatch *w = malloc(sizeof(*w));
	int r;

	if (!w)
		return -ENOMEM;

	*w = (BootWatch){
		.handlers = *handlers,
		.began_ns = clock_now(CLOCK_MONOTONIC),
		.deadline_ns = deadline_ns,
		.untimed_ns = boot->is_untimed ? boot->start - boot->suspended : 0,
	};
	r = sd_event_add_time(loop, &w->timer, CLOCK_MONOTONIC,
			      (w->began_ns + MIN(BUS_PATIENCE_NS, deadline_ns)) / 1000,
			      ACCURACY_USEC, on_timer, w);
	if (r >= 0)
		r = sd_event_add_time_relative(loop, &w->look_up, CLOCK_MONOTONIC,
					       (BUS_PATIENCE_NS + LOOK_UP_NS) / 1000, 0, on_look_up,
					       w);
	if (r < 0)
		return r;

	*out = TAKE_PTR(w);
	return 0;
}

BootWatch *boot_watch_free(BootWatch *w)
{
	if (!w)
		return NULL;

	boot_watch_disconnect(w);
	sd_bus_close_unref(w->direct);
	sd_event_source_disable_unref(w->timer);
	sd_event_source_disable_unref(w->look_up);
	free(w);
	return NULL;
}

bool in_initrd(void)
{
	/* initramfs-tools has no such file. pevd-initrd sets the variable, and then makes the other. */
	return access("/etc/initrd-release", F_OK) == 0 || getenv("PEVD_IN_INITRD") ||
	       access("/pevd-initrd.pid", F_OK) == 0;
}
