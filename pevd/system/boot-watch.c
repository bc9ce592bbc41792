/* SPDX-License-Identifier: GPL-2.0 */
#include "system/boot-watch.h"

#include "system/systemd.h"

static int call_manager(sd_bus *bus, const char *method)
{
	return sd_bus_call_method_async(bus, NULL, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, method,
					NULL, NULL, NULL);
}

static int on_timestamp(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	BootWatch *watch = userdata;
	uint64_t usec;

	/* An error means that systemd is not on the bus yet; on_appeared() will ask again. */
	if (!watch->finished || sd_bus_message_is_method_error(reply, NULL) ||
	    sd_bus_message_read(reply, "v", "t", &usec) < 0 || usec == 0)
		return 0;

	/* While anyone is subscribed, systemd signals every change of every unit. */
	(void)call_manager(sd_bus_message_get_bus(reply), "Unsubscribe");
	boot_watch_stop(watch);
	watch->handler(usec * 1000, watch->userdata);
	return 0;
}

static int ask(BootWatch *watch, sd_bus *bus)
{
	return sd_bus_call_method_async(bus, NULL, SYSTEMD, SYSTEMD_PATH,
					"org.freedesktop.DBus.Properties", "Get", on_timestamp,
					watch, "ss", SYSTEMD_MANAGER, "FinishTimestampMonotonic");
}

/* In this order, so that the end cannot fall between the two. */
static int subscribe_and_ask(BootWatch *watch, sd_bus *bus)
{
	int r = call_manager(bus, "Subscribe");

	return r < 0 ? r : ask(watch, bus);
}

static int on_finished(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	return ask(userdata, sd_bus_message_get_bus(signal));
}

static int on_appeared(sd_bus_message *signal, void *userdata, sd_bus_error *error)
{
	return subscribe_and_ask(userdata, sd_bus_message_get_bus(signal));
}

int boot_watch_start(BootWatch *watch, sd_bus *bus)
{
	int r;

	boot_watch_stop(watch);

	r = sd_bus_match_signal_async(bus, &watch->finished, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
				      "StartupFinished", on_finished, NULL, watch);
	if (r < 0)
		return r;

	r = sd_bus_add_match_async(bus, &watch->appeared,
				   "type='signal',sender='org.freedesktop.DBus',"
				   "member='NameOwnerChanged',arg0='" SYSTEMD "'",
				   on_appeared, NULL, watch);

	return r < 0 ? r : subscribe_and_ask(watch, bus);
}

void boot_watch_stop(BootWatch *watch)
{
	watch->finished = sd_bus_slot_unref(watch->finished);
	watch->appeared = sd_bus_slot_unref(watch->appeared);
}

bool in_initrd(void)
{
	/* initramfs-tools has no such file, so pevd-initrd sets the variable. */
	return access("/etc/initrd-release", F_OK) == 0 || getenv("PEVD_IN_INITRD");
}
