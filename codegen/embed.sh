#!/bin/sh
# Prints each of the project's files as `{"shunt/its/path", "text"},`, for a program that carries them inside it.
for file in "$@"; do
  printf '{"shunt/%s", R"embedded(%s\n)embedded"},\n' "$(realpath --relative-to="$(dirname "$0")/.." "$file")" "$(cat "$file")"
done
