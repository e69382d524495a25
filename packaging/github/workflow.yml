# Watches a job without the action, and keeps its trace. Copy it to .github/workflows/.
# Checked with actionlint; not tried on a hosted runner.
#
# The repository variables CREDTRACE_URL and CREDTRACE_SHA256 name a release's archive.
name: build
on: [push, pull_request]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - name: Install credtrace
        env:
          URL: ${{ vars.CREDTRACE_URL }}
          SHA256: ${{ vars.CREDTRACE_SHA256 }}
        run: |
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/credtrace.tgz" "$URL"
          echo "$SHA256  $RUNNER_TEMP/credtrace.tgz" | sha256sum --check
          sudo tar -xzf "$RUNNER_TEMP/credtrace.tgz" --strip-components=1 -C /usr/local

      # The parent of a step's shell is the runner, which starts every later step.
      - name: Start watching
        run: >
          sudo credtrace monitor --job --parent "$PPID" --sandbox "$GITHUB_RUN_ID-$GITHUB_JOB"
          --record "$RUNNER_TEMP/credtrace.trace.gz"

      - uses: actions/checkout@v4
      - run: npm ci
      - run: npm test

      - name: Give the verdict
        if: always()
        run: sudo credtrace stop --fail-on high --summary "$GITHUB_STEP_SUMMARY"

      - name: Take the trace over from root
        if: failure()
        run: sudo chown "$USER" "$RUNNER_TEMP/credtrace.trace.gz"

      - name: Keep the trace, which holds no secret
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: credtrace-trace
          path: ${{ runner.temp }}/credtrace.trace.gz
