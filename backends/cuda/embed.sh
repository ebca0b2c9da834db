#!/bin/sh
# Prints each header as `{"name to include it by", "text"},`, for NVRTC to be given at run time.
for header in "$@"; do
  printf '{"shunt/%s", R"header(%s\n)header"},\n' "$(realpath --relative-to="$(dirname "$0")/../.." "$header")" "$(cat "$header")"
done
