#!/bin/sh
# Run by `meson install`, with the folder for headers and the one for records, each relative to the prefix or absolute.
set -eu
staged() { case $1 in /*) echo "${DESTDIR:-}$1" ;; *) echo "$MESON_INSTALL_DESTDIR_PREFIX/$1" ;; esac; }
headers=$(staged "$1")/shunt
records=$(staged "$2")
mkdir -p "$headers/ops" "$records"
cd "$3"
find shunt.h dispatcher ops graph backends -path 'backends/cuda/*/*' -prune -o \( -name '*.h' -o -name '*.inc' \) -exec cp --parents -t "$headers" {} +
cp ops/schema/*.yaml "$records"
cp "$4"/*.h "$4"/*.inc "$headers/ops"
