#!/usr/bin/env bash
# Installs Chromium from apt for the browser tests, unless CHROMIUM is set or the PATH has one.
set -euo pipefail

if [[ -n ${CHROMIUM:-} ]] || command -v chromium chromium-browser google-chrome >/dev/null; then
  exit 0
fi
sudo=$([[ $EUID == 0 ]] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium >/dev/null
