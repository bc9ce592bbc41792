# SPDX-License-Identifier: GPL-2.0
"""Traces as Google's protobuf library reads them, and boots with waits to make them of."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, field

from google.protobuf import descriptor_pb2, message_factory

from recording import REAL_RECORDS, phases, record

WAITS = REAL_RECORDS.parent / "waits"
US = 1000


def messages(package, **schema):
    """Classes for messages whose fields are "TYPE NAME NUMBER". A * after the type repeats it."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name=package, package=package)
    for title, fields in schema.items():
        message = file.message_type.add(name=title)
        for kind, name, number in map(str.split, fields.split(",")):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            added = message.field.add(name=name, number=int(number), label=label)
            if (kind := kind.rstrip("*")) in schema:
                added.type, added.type_name = kinds.TYPE_MESSAGE, f".{package}.{kind}"
            else:
                added.type = kinds.Type.Value(f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file])


TRACE = messages(
    "trace", Trace="Packet* packets 1",
    Packet="uint64 time 8, Event event 11, Interned interned 12, Track track 60",
    Track="uint64 uuid 1, string name 2, Process process 3, Thread thread 4, uint64 parent 5",
    Process="int32 pid 1, string name 6", Thread="int32 pid 1, int32 tid 2, string name 5",
    Event="uint64* categories 3, Arg* args 4, int32 type 9, uint64 name 10, uint64 track 11,"
          "fixed64* flows_out 47, fixed64* flows_in 48",
    Arg="uint64 name 1, int64 number 4, uint64 text 17",
    Interned="Text* categories 1, Text* names 2, Text* arg_names 3, Text* arg_texts 29",
    Text="uint64 id 1, string text 2")["trace.Trace"]
BEGIN, END, INSTANT = 1, 2, 3


@dataclass(eq=False)
class Slice:
    track: object
    category: str
    name: str
    args: dict
    start: int
    end: int | None = None
    parent: "Slice | None" = field(default=None, repr=False)


class Trace:
    """It fails unless each track's slices nest, and each flow has one start and one end."""

    def __init__(self, data):
        self.tracks, self.slices, self.flows = {}, [], defaultdict(list)
        self.texts, self.open, self.times = defaultdict(dict), defaultdict(list), defaultdict(int)
        for packet in TRACE.FromString(data).packets:
            assert packet.time < 1 << 63
            for table, entries in packet.interned.ListFields():
                self.texts[table.name].update((entry.id, entry.text) for entry in entries)
            if packet.HasField("track"):
                assert packet.track.uuid not in self.tracks
                self.tracks[packet.track.uuid] = packet.track
            if packet.HasField("event"):
                self.take(packet.time, packet.event)
        assert all([end for end, _ in ends] == ["out", "in"] for ends in self.flows.values())

    def take(self, time, event):
        stack = self.open[event.track]
        if event.type != INSTANT:
            assert time >= self.times[event.track]
            self.times[event.track] = time
        if event.type == END:
            stack.pop().end = time
            return

        args = {self.texts["arg_names"][arg.name]:
                self.texts["arg_texts"][arg.text] if arg.HasField("text") else arg.number
                for arg in event.args}
        made = Slice(self.tracks[event.track], self.texts["categories"][event.categories[0]],
                     self.texts["names"][event.name], args, time,
                     time if event.type == INSTANT else None, stack[-1] if stack else None)
        self.slices.append(made)
        if event.type == BEGIN:
            stack.append(made)
        for end, flows in ("out", event.flows_out), ("in", event.flows_in):
            for flow in flows:
                self.flows[flow].append((end, made))

    def of(self, *categories):
        return [found for found in self.slices if found.category in categories]


def copy_of(path, home):
    """Where pevctl may read it."""
    return home / shutil.copyfile(path, home / path.name).name


def digits(number):
    """As docs/record-format.md has the numbers of a slice."""
    if number < 45:
        return chr(ord("#") + number)
    return chr(ord("#") + 45 + number % 45).replace("\\", "~") + digits(number // 45)


def ping_pong(switches, **changes):
    """Two threads wake each other in turn. Each waits 2 us for the CPU, and then runs for 8."""
    woken, unseen = 2, 6
    slices = ["".join(map(digits, [unseen, 2, 8, 0, 0]))]
    turns = ["".join(map(digits, [woken, 10, 8, actor, 0, 2, 1, 1])) for actor in (0, 1)]
    slices += [turns[n % 2] for n in range(1, switches)]
    end = switches * 10 * US
    return record(**{
        "phases": phases(0, end / 1e6), "events": {}, "functions": {}, "initcalls": [], "units": [],
        "profile": {"events": [], "names": [], "calls": [], "samples": []},
        "waits": {"since_ns": 0, "until_ns": end, "lost": 0},
        "actors": [{"kind": "thread", "parent": -1, "start_ns": 0, "name": name, "pid": 1,
                    "tid": tid} for tid, name in [(1, "ping"), (2, "pong")]],
        "wait_stacks": ["__schedule;schedule;pipe_read"],
        "slices": ["".join(slices[at:at + 4096]) for at in range(0, switches, 4096)], **changes})
