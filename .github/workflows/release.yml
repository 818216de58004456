# Pushing a tag such as v0.2.0 builds the packages and attaches them to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    container:
      # The binary runs wherever glibc is as new as the one that it was built with, so the runner's own is too new.
      image: rust:1.95-bookworm
      # debootstrap and buildah mount file systems.
      options: --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: make dist
      - name: Install the package and run it
        run: |
          apt-get install --yes ./dist/*.deb
          cd "$(mktemp -d)"
          credence demo
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$(credence --version)" = "credence ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v5
        with:
          name: dist
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
