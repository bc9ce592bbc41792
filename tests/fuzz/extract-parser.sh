#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# extract-parser.sh PATCHES OUT: the kernel's parameter parser as the series leaves it, without the
# kernel's headers. kernel-shim.h takes their place.
set -eu

patches=$(realpath "$1")
out=$(realpath "$2")
files='kernel/events/persistent/param.c kernel/events/persistent/persistent.h
       include/uapi/linux/perf_persistent.h'

tree=$(mktemp -d)
trap 'rm -r "$tree"' EXIT
cd "$tree"

set --
for file in $files; do
	set -- "$@" --include="$file"
done
for patch in "$patches"/*.patch; do
	GIT_DIR=no-repository git apply "$@" "$patch"
done

for file in $files; do
	sed -E 's,^#include [<"](linux|uapi|asm|\.\.)/.*,,' "$file" >"$out/${file##*/}"
done

# The folder too, so that a new patch is noticed.
printf '%s\n' "$patches" "$patches"/*.patch | sed 's/ /\\ /g' |
	{ printf 'tests/fuzz/param.c: '; tr '\n' ' '; echo; } >"$out/param.d"
