# A template for GitLab CI: give a job "extends: .credtrace". Untried on a hosted runner.
# docs/ci.md says what the runner needs.
.credtrace:
  variables:
    CREDTRACE_ARCHIVE: ""  # the URL of a release's archive; leave it empty if credtrace is installed
    CREDTRACE_SHA256: ""
    CREDTRACE_FAIL_ON: high
    CREDTRACE_OPTIONS: ""  # more options for 'credtrace monitor', such as --allow
  before_script:
    - |
      credtrace=credtrace
      if [ -n "$CREDTRACE_ARCHIVE" ]; then
        credtrace_folder=$(mktemp -d)
        curl --fail --silent --show-error --location --output "$credtrace_folder/archive" "$CREDTRACE_ARCHIVE"
        echo "$CREDTRACE_SHA256  $credtrace_folder/archive" | sha256sum -c
        tar -xzf "$credtrace_folder/archive" --strip-components=1 -C "$credtrace_folder"
        credtrace=$credtrace_folder/bin/credtrace
      fi
      credtrace_as_root() {
        if [ "$(id -u)" = 0 ]; then "$credtrace" "$@"; else sudo -n "$credtrace" "$@"; fi
      }
      # The runner evaluates the job in a subshell, so $$ is not the parent of its commands.
      read -r credtrace_parent _ </proc/self/stat
      set -f
      credtrace_as_root monitor --job --parent "$credtrace_parent" --sandbox "job-$CI_JOB_ID" \
        --fail-on "$CREDTRACE_FAIL_ON" $CREDTRACE_OPTIONS
      set +f
      # after_script cannot fail a job, so the verdict comes when this shell ends.
      trap 'credtrace_as_root stop "job-$CI_JOB_ID" || exit $?' EXIT
