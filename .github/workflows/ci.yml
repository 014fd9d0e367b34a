name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The same targets as in .ci/run.
        target:
          - lint
          - test
          - test-end-to-end
          - test-install
          - test-registry
          - test-embeddings
          - test-ray
          - test-integrations
          - test-label-studio
          - test-local-model
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/setup-node@v6
        with:
          node-version: 20
      - name: Install bubblewrap and fonts, and allow the sandboxes to start
        if: matrix.target != 'lint'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap fonts-noto-color-emoji
          # Ubuntu 24.04 restricts user namespaces, which both bubblewrap and Chromium's sandbox need.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make ${{ matrix.target }}
