# SPDX-License-Identifier: GPL-2.0
"""Records of version 2 as docs/record-format.md describes them, written and read without pevd."""

import ctypes
import io
import subprocess
import tarfile

PARTS = {"summary": ["phases", "events", "unavailable"],
         "owners": ["initcalls", "modules", "units", "causes"],
         "functions": ["functions"], "recorded": ["recorded"], "profile": ["profile"]}
# Only a boot with waits has these.
WAIT_PARTS = {"jobs": ["jobs", "sources"],
              "waits": ["wait_gaps", "actors", "wait_stacks", "wait_origins", "slices"]}
TUPLES = {"calls": "caller name kernel".split(), "places": ["mapping", "offset"],
          "samples": "event phase call task unit cpu initcall weight samples".split()}
ZSTD = ctypes.CDLL("libzstd.so.1")
ZSTD.ZSTD_createCCtx.restype = ctypes.c_void_p
ZSTD_CHECKSUM_FLAG = 201
PACKER = ctypes.c_void_p(ZSTD.ZSTD_createCCtx())
ZSTD.ZSTD_CCtx_setParameter(PACKER, ZSTD_CHECKSUM_FLAG, 1)


def cell(value):
    if isinstance(value, list):
        return "[" + ",".join(map(cell, value)) + "]"
    return "" if value is None or value is False else "true" if value is True else str(value)


def cells(item, prefix=""):
    """An object's members are "object.key". What is not known has no cell."""
    found = {}
    for key, value in item.items():
        if key == "fields":
            found[key] = "\t".join(f'{name}\t"{field}"' if isinstance(field, str) else
                                   f"{name}\t{field}" for name, field in value.items())
        elif isinstance(value, dict):
            found.update({"path": "true"} if key == "path" else {})
            found.update(cells(value, f"{prefix}{key}."))
        elif cell(value) or value == "":
            found[prefix + key] = cell(value)
    return found


def rows_of(key, value):
    """Yields the title and the rows of each table for a key of the JSON form."""
    if key == "events":
        yield key, [{"name": name, **event} for name, event in value.items()]
    elif key == "unavailable":
        yield key, [{"name": name, "reason": reason} for name, reason in value.items()]
    elif key == "profile":
        for name, rows in value.items():
            yield f"profile.{name}", [dict(zip(TUPLES[name], row)) if name in TUPLES else
                                      row if name == "mappings" else {"name": row} for row in rows]
    elif key == "wait_gaps":
        yield key, [{"start_ns": start, "end_ns": end} for start, end in value]
    elif key in ("wait_stacks", "wait_origins", "slices"):
        yield key, [{"name": row} for row in value]
    elif key == "functions":
        yield from ((f"functions.{phase}", rows) for phase, rows in value.items())
    else:
        yield key, value


def parts_of(boot):
    """Of each part, its tables by their titles. The summary's values are under the title ""."""
    keys_of = {**PARTS, **(WAIT_PARTS if "actors" in boot else {})}
    values = {key: value for key, value in boot.items() if key not in sum(keys_of.values(), [])}
    values = cells({"format": None, **values, "version": 2})
    values.update({key: "true" for key in ("off_cpu", "waits", "soft_reboot")
                   if boot.get(key)})
    parts = {part: {title: list(map(cells, rows)) for key in keys if boot.get(key)
                    for title, rows in rows_of(key, boot[key]) if rows}
             for part, keys in keys_of.items()}
    parts["summary"] = {"": values, **parts["summary"]}
    return parts


def text_of(tables):
    def table(title, rows):
        if not title:
            return [f"{key}\t{value}" for key, value in rows.items()]
        header = list({key: None for row in rows for key in row})
        return [f"{title}\t{len(rows)}", "\t".join(header),
                *("\t".join(row.get(key, "") for key in header) for row in rows)]

    return "\n".join("\n".join(table(*pair)) + "\n" for pair in tables.items()).encode()


def tables_in(text):
    lines, tables = iter(text.decode().splitlines()), {}
    if text.startswith(b"format\t"):
        tables[""] = dict(line.split("\t") for line in iter(lambda: next(lines), ""))
    for title, n in (line.split("\t") for line in lines if line):
        header = next(lines).split("\t")
        rows = (next(lines).split("\t", len(header) - 1) for _ in range(int(n)))
        tables[title] = [{key: value for key, value in zip(header, row) if value} for row in rows]
    return {title: rows for title, rows in tables.items() if rows}


def compress(text):
    out = ctypes.create_string_buffer(len(text) + len(text) // 128 + 512)
    size = ZSTD.ZSTD_compress2(PACKER, out, ctypes.c_size_t(len(out)), text,
                               ctypes.c_size_t(len(text)))
    return out.raw[:size]


def archive(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            tar.addfile(info, io.BytesIO(data))
        size = out.tell() + 2 * tarfile.BLOCKSIZE
    return out.getvalue()[:size]


def pack_texts(texts):
    return archive({f"{part}.tsv.zst": compress(text) for part, text in texts.items()})


def texts_of(boot):
    return {part: text_of(tables) for part, tables in parts_of(boot).items()}


def pack(boot):
    return pack_texts(texts_of(boot))


def place_of(data, part):
    """Where a part's packed bytes begin and end in a record's."""
    info = tarfile.open(fileobj=io.BytesIO(data)).getmember(f"{part}.tsv.zst")
    return info.offset_data, info.offset_data + info.size


def with_changed_bit(data, part):
    at = place_of(data, part)[1] - 6
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


def members(path):
    with tarfile.open(path) as tar:
        return {info.name: tar.extractfile(info).read() for info in tar}


def read(path):
    """What parts_of() gives for the boot that the file holds."""
    return {name.removesuffix(".tsv.zst"): tables_in(subprocess.run(
                ["zstd", "-dc"], input=data, stdout=subprocess.PIPE, check=True).stdout)
            for name, data in members(path).items() if name.endswith(".tsv.zst")}
