# Builds a draft release for each tag such as v0.1.0. docs/installing.md says what has been tried.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, name: linux-x86_64, binary: punchline }
          - { os: macos-14, name: macos-arm64, binary: punchline }
          - { os: windows-2022, name: windows-x86_64, binary: punchline.exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: punchline-${{ matrix.name }}
      BINARY: target/release/${{ matrix.binary }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && cargo +1.95 build --locked --release
      - name: Make a meme with it
        run: '"$BINARY" render assets/samples/cat.jpg --caption "Built. It runs" --out meme.png'
      - name: Pack it
        run: |
          mkdir -p dist "$NAME/licences"
          cp "$BINARY" README.md LICENSE "$NAME"
          cp assets/README.md assets/fonts/*-LICENSE.txt "$NAME/licences"
          if [ "$RUNNER_OS" = Windows ]; then 7z a "dist/$NAME.zip" "$NAME"; else tar -czf "dist/$NAME.tar.gz" "$NAME"; fi
          if [ "$RUNNER_OS" = Linux ]; then
            packaging/deb.sh "$BINARY" dist
            cargo +1.95 package --locked --no-verify --allow-dirty
            cp target/package/*.crate dist
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sums=$(sha256sum ./*) && echo "$sums" >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" ./* --draft --generate-notes --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
