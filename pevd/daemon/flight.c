/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/flight.h"

#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "base/text.h"
#include "daemon/timer.h"
#include "kernel/flight.h"
#include "system/boot-watch.h"
#include "system/systemd.h"

#define RECOVER_UNIT "pevd-recover.service"
/* While the disk is missing, read-only or full. It doubles each time. */
#define FIRST_RETRY_USEC (5 * USEC_PER_SEC)
#define LAST_RETRY_USEC (3600 * USEC_PER_SEC)

struct Recovery {
	Core *core;
	FlightStatus status; /* its size is 0 if there is no region */
	bool is_recording;

	sd_event_source *timer;
	uint64_t retry_usec;
	sd_bus *systemd;
};

static FlightNote find_outcome(const Recovery *r)
{
	switch (r->status.found) {
	case FLIGHT_FOUND_NOTHING:
		return (FlightNote){ .outcome = OUTCOME_NOTHING };
	case FLIGHT_FOUND_SHUTDOWN:
		return (FlightNote){ .outcome = OUTCOME_SHUTDOWN };
	case FLIGHT_FOUND_LOST:
		return (FlightNote){ OUTCOME_UNREADABLE, "the kernel had no memory for a copy" };
	default:
		return flight_note_read();
	}
}

static bool is_due(const Recovery *r)
{
	FlightOutcome outcome = find_outcome(r).outcome;

	return outcome == OUTCOME_PENDING || outcome == OUTCOME_UNSAVED;
}

/* For as long as we are connected, systemd signals every change of every unit. */
static int on_started(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	Recovery *r = userdata;

	if (sd_bus_error_has_name(error, SYSTEMD ".UnitMasked"))
		r->timer = sd_event_source_disable_unref(r->timer);
	else if (error)
		log_warning("Cannot start " RECOVER_UNIT ": %s", error->message ?: error->name);

	r->systemd = sd_bus_close_unref(r->systemd);
	return 0;
}

/* The mode "fail" replaces no job, so it cannot cancel a shutdown. */
static int start_unit(Recovery *r)
{
	int error = systemd_connect(&r->systemd);

	if (error >= 0)
		error = sd_bus_attach_event(r->systemd, r->core->loop, SD_EVENT_PRIORITY_NORMAL);
	if (error >= 0)
		error = sd_bus_set_close_on_exit(r->systemd, false);
	if (error >= 0)
		error = sd_bus_call_method_async(r->systemd, NULL, SYSTEMD, SYSTEMD_PATH,
						 SYSTEMD_MANAGER, "StartUnit", on_started, r, "ss",
						 RECOVER_UNIT, "fail");
	return error;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *userdata)
{
	Recovery *r = userdata;
	int error;

	r->systemd = sd_bus_close_unref(r->systemd);
	if (!is_due(r))
		return 0;

	error = start_unit(r);
	if (error < 0)
		log_warning_errno(error, "Cannot start " RECOVER_UNIT);

	r->retry_usec = r->retry_usec ? MIN(2 * r->retry_usec, LAST_RETRY_USEC) : FIRST_RETRY_USEC;
	return timer_set(r->core->loop, &r->timer, r->retry_usec, on_timer, r);
}

static void find_region(Recovery *r)
{
	const Pmu *pmu = r->core->sources->pmu;
	CLEANUP(closep) int fd = pmu ? pmu_open_view(pmu, PMU_VIEW_FLIGHT, 0) : -EINVAL;
	FlightPlace place;

	if (fd >= 0) {
		if (ioctl(fd, FLIGHT_IOC_BOOT_ID, r->core->boot_id.bytes) < 0 ||
		    ioctl(fd, FLIGHT_IOC_STATUS, &r->status) < 0)
			log_warning_errno(negative_errno(), "Cannot reach the flight recorder");
		r->is_recording = !sources_find_event(r->core->sources, FLIGHT_PARAMETER);
		return;
	}

	/* A kernel that has no flight recorder leaves alone what another has written there. */
	if (fd != -ENODEV && flight_place_of_cmdline(&place))
		r->status = (FlightStatus){ place.address, place.size, .found = FLIGHT_FOUND_KEPT };
}

int recovery_new(Core *core, Recovery **out)
{
	Recovery *r = calloc(1, sizeof(*r));

	if (!r)
		return -ENOMEM;

	r->core = core;
	find_region(r);
	*out = r;

	return is_due(r) && !in_initrd() && sd_booted() > 0 ? MIN(on_timer(NULL, 0, r), 0) : 0;
}

Recovery *recovery_free(Recovery *r)
{
	if (!r)
		return NULL;

	sd_event_source_disable_unref(r->timer);
	sd_bus_close_unref(r->systemd);
	free(r);
	return NULL;
}

void recovery_describe(const Recovery *r, Values *v)
{
	FlightNote note = find_outcome(r);
	char text[TEXT_SIZE(sizeof(note.detail))];

	if (r->status.size == 0)
		return;

	values_open_entry(v, "FlightRecorder", "a{sv}");
	values_open(v, SD_BUS_TYPE_ARRAY, "{sv}");
	values_add_entry(v, "address", "t", r->status.address);
	values_add_entry(v, "size_bytes", "t", r->status.size);
	values_add_entry(v, "recording", "b", r->is_recording);
	values_add_entry(v, "found", "s", flight_outcome_names[note.outcome]);
	if (note.detail[0])
		values_add_entry(v, note.outcome == OUTCOME_RECORDED ? "boot_id" : "reason", "s",
				 text_escape_into(text, note.detail));
	values_close(v);
	values_close_entry(v);
}
