#!/bin/sh
# The browser tests use the chromium on PATH or, failing that, Playwright's own.
set -eu
if command -v chromium >/dev/null; then
  exit 0
elif [ "$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq chromium
else
  .venv/bin/playwright install chromium
fi
