name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: node:20-bookworm
      # The sandbox tests make namespaces, which a container may not do by default.
      options: --privileged
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # A change to the converter or to the pinned weights fetches and converts the models again.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/thoughtloop/models
          key: models-${{ hashFiles('src/models/local/convert/**', 'src/models/local/catalog.ts') }}
      - run: git config --global --add safe.directory '*' && bash .ci/run
