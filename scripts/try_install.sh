#!/usr/bin/env bash
# Installs Punchline from its git repository, from its crate and from its .deb, and uses each outside the checkout.
# It takes what is committed. Set CARGO_TARGET_DIR to a folder with built dependencies to save building them twice.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target} PUNCHLINE_HOME=$scratch/home

use() (
    cd "$(mktemp -d -p "$scratch")"
    cp "$project/assets/samples/cat.jpg" .
    "$1" caption cat.jpg --writer quick -n 1 --json | grep -F '"rank_score"'
    "$1" render cat.jpg --caption 'Installed. 成功 🎉 שלום' --out meme.png 2>said
    test -s meme.png
    test ! -s said
    "$1" completions bash | grep -c punchline >/dev/null
)

git clone --quiet "$project" "$scratch/clone"
cd "$scratch"
cargo install --locked --git "file://$scratch/clone" --root from-git
use "$scratch/from-git/bin/punchline"

cargo package --locked --no-verify --manifest-path clone/Cargo.toml --target-dir packed
tar -xzf packed/package/punchline-*.crate
cargo install --locked --path punchline-*/ --root from-crate
rm -r clone punchline-*/
use "$scratch/from-crate/bin/punchline"

if command -v dpkg-deb >/dev/null; then
    "$project/packaging/deb.sh" from-crate/bin/punchline .
    dpkg-deb --extract punchline_*.deb from-deb
    use "$scratch/from-deb/usr/bin/punchline"
fi
echo "Every route works."
