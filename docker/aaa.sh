#!/bin/sh
# `aaa` in the image. It takes the binary's name because `docker exec` skips the entry point.
set -eu

# Without this the gateway would download a Postgres into each new container.
if [ -z "${DATABASE_URL:-}${DATABASE_URL_FILE:-}" ]; then
    case "$* " in
    *" --database-url"* | *" --help "* | *" -h "*) ;;
    "serve "* | "doctor "* | "backup "* | "restore "*)
        echo "error: this image holds no Postgres: set DATABASE_URL, or start both with docker/compose.yaml" >&2
        exit 1
        ;;
    esac
fi

# Through PATH, so that the commands it suggests say plain `aaa`.
PATH="/usr/local/libexec/aaa-gateway:$PATH"
exec aaa "$@"
