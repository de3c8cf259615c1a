#!/bin/sh
# Installs the two programs that the tests need and pip cannot give: a Chromium, and bsdtar.
# Usage: system_packages.sh PYTHON
set -eu

has() { command -v "$1" >/dev/null; }
has_browser() { has chromium || has chromium-browser || has google-chrome || has google-chrome-stable; }

apt_install() {
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# Ubuntu's chromium is a snap, which Playwright cannot drive, so only Debian takes its own.
if ! has_browser; then
    if grep -qs '^ID=debian' /etc/os-release; then
        apt_install chromium fonts-liberation
    else
        "$1" -m playwright install --with-deps chromium
    fi
fi

if ! has bsdtar; then
    has apt-get || { echo "The tests need bsdtar, from libarchive. Install it and run this again." >&2; exit 1; }
    apt_install libarchive-tools
fi
