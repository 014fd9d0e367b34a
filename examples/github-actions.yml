# Fails a pull request if an app that passed on the base branch no longer does. docs/ci.md explains it.
# Copy it to .github/workflows/ in a repository that has tasks.yaml, apps/ and the config file appjudge.yaml.
name: appjudge

on: pull_request

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          path: new
          persist-credentials: false
      - uses: actions/checkout@v6
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install
        env:
          # A repository variable: a wheel's URL, or a git URL with a tag.
          REQUIREMENT: ${{ vars.APPJUDGE_REQUIREMENT }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap fonts-noto-color-emoji
          # Ubuntu 24.04 restricts user namespaces, which both bubblewrap and Chromium's sandbox need.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          pip install "$REQUIREMENT"
          appjudge doctor --install
      - uses: actions/cache/restore@v5
        id: cache
        with:
          path: baseline
          key: appjudge-${{ github.event.pull_request.base.sha }}
      - name: Judge the base branch
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: appjudge judge old/tasks.yaml old/apps --out baseline --config old/appjudge.yaml
      - uses: actions/cache/save@v5
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          path: baseline
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - name: Judge the pull request
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        # In a copy of the baseline, the drafted checkpoints stay the same, and only the changed apps are judged.
        run: |
          cp -r baseline run
          appjudge judge new/tasks.yaml new/apps --out run --config old/appjudge.yaml
      - name: Compare
        run: |
          appjudge report run --against baseline --out report/index.html
          appjudge compare baseline run --fail-on-regression --format markdown >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: appjudge-report
          path: report
