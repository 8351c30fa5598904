#!/bin/sh
exec aaa chat "$@"
