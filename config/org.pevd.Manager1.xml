<!DOCTYPE node PUBLIC "-//freedesktop//DTD D-BUS Object Introspection 1.0//EN"
  "https://www.freedesktop.org/standards/dbus/1.0/introspect.dtd">
<!-- SPDX-License-Identifier: GPL-2.0 -->
<node name="/org/pevd">
  <!--
    Every time is CLOCK_BOOTTIME in nanoseconds. Each method drains the kernel's rings before it
    answers. docs/dbus.md in pevd's source has the keys, the options and the errors.

    For root, Counts, Profile, Top, Explain and Events also answer for a span of the history. Its
    options are Since, Until, SinceNs, UntilNs, Boot and LastNs, and its times are the wall clock's.
  -->
  <interface name="org.pevd.Manager1">
    <!-- Every event's counts, losses and heaviest tasks, and the state of the daemon. -->
    <method name="Snapshot">
      <arg name="snapshot" type="a{sv}" direction="out"/>
    </method>

    <!-- By event, the count of each CPU. Options: Event, Phase. -->
    <method name="Counts">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="counts" type="a{sat}" direction="out"/>
    </method>

    <!-- A sealed memfd with the stacks. Options: Event, Phase, LastNs, Unit, Cpu, Format. -->
    <method name="Profile">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="profile" type="h" direction="out"/>
    </method>

    <!-- Names and weights, heaviest first. Options: Event, Phase, LastNs, Unit, Cpu, By, Limit. -->
    <method name="Top">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="top" type="a(st)" direction="out"/>
    </method>

    <!-- Why Profile and Top are empty or short. Options: Event, Phase, LastNs, Unit, Cpu. -->
    <method name="Explain">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="explanation" type="a{sv}" direction="out"/>
    </method>

    <!-- Name, calls, and total, self and sleeping time. Option: Phase. -->
    <method name="Functions">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="functions" type="a(stttt)" direction="out"/>
    </method>

    <!-- The recorded rare events, oldest first, each as in EventRecorded. Option: Event. -->
    <method name="Events">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="events" type="a(stua{sv})" direction="out"/>
    </method>

    <!-- A sealed memfd with the boot's initcalls, units' times and stacks. Option: Format. -->
    <method name="Boot">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="boot" type="h" direction="out"/>
    </method>

    <!-- A sealed memfd with the JSON of "pevctl why". Options: Boot, Until, Limit. -->
    <method name="Why">
      <arg name="options" type="a{sv}" direction="in"/>
      <arg name="why" type="h" direction="out"/>
    </method>

    <!-- A CPU has come or gone. -->
    <signal name="CpusChanged">
      <arg name="online" type="au"/>
    </signal>

    <!-- A rare event other than an initcall, with the tracepoint's fields. -->
    <signal name="EventRecorded">
      <arg name="name" type="s"/>
      <arg name="time_ns" type="t"/>
      <arg name="cpu" type="u"/>
      <arg name="fields" type="a{sv}"/>
    </signal>

    <!-- An event has lost samples: so many since this was last said, and so many since boot. -->
    <signal name="RecordsLost">
      <arg name="name" type="s"/>
      <arg name="lost" type="t"/>
      <arg name="total" type="t"/>
    </signal>
  </interface>
</node>
