#!/usr/bin/env bash
# usage: deb.sh BINARY FOLDER     Makes a Debian package of a built binary. Needs dpkg-dev.
set -euo pipefail
binary=$(realpath "$1") out=$(realpath "$2")
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
root=$scratch/root share=$scratch/root/usr/share
umask 022

install -Ds "$binary" "$root/usr/bin/punchline"
install -Dm644 packaging/punchline.desktop -t "$share/applications"
install -Dm644 assets/icon.svg "$share/icons/hicolor/scalable/apps/punchline.svg"
install -Dm644 assets/icon.png "$share/icons/hicolor/128x128/apps/punchline.png"
install -Dm644 docs/*.md -t "$share/doc/punchline"
cat LICENSE assets/README.md assets/fonts/*-LICENSE.txt >"$share/doc/punchline/copyright"
"$binary" completions bash | install -Dm644 /dev/stdin "$share/bash-completion/completions/punchline"
"$binary" completions zsh | install -Dm644 /dev/stdin "$share/zsh/vendor-completions/_punchline"
"$binary" completions fish | install -Dm644 /dev/stdin "$share/fish/vendor_completions.d/punchline.fish"

# The window's libraries are opened at run time, so dpkg-shlibdeps does not see them.
install -D /dev/null "$scratch/debian/control"
linked=$(cd "$scratch" && dpkg-shlibdeps -O "$root/usr/bin/punchline" | sed 's/^shlibs:Depends=//')
mkdir "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: punchline
Version: $("$binary" --version | cut -d' ' -f2)
Architecture: $(dpkg --print-architecture)
Maintainer: The Punchline project
Section: graphics
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $linked, ca-certificates, libvulkan1, libxkbcommon-x11-0, libx11-xcb1, libxcursor1, libxi6
Recommends: mesa-vulkan-drivers | vulkan-icd, xdg-desktop-portal | zenity, libfontconfig1, libheif-examples
Description: studio that writes funny captions for pictures
 Writes funny and sarcastic captions on your own GPU or CPU, makes memes,
 shows what the model looked at, trains its models and runs rating studies.
END
dpkg-deb --root-owner-group --build "$root" "$out"
