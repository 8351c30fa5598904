#!/bin/sh
# Asks this container's gateway, never the public URL, where another replica might answer.
set -eu
address="127.0.0.1:${PORT:-3001}"

if [ -z "${AAA_TLS_CERT:-}" ]; then
    exec aaa health --url "http://$address"
fi

# `aaa health` would refuse a certificate that does not name 127.0.0.1. No secret is sent.
printf 'GET /ready HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n\r\n' "$address" |
    openssl s_client -quiet -connect "$address" 2>/dev/null |
    grep '^HTTP/1.1 200 '
