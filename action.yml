name: credtrace
description: Reports each credential that leaves the job, and fails the job on a leak.
inputs:
  fail-on:
    description: >-
      Fail the job on an alert of this severity or above: low, medium, high or critical. Add
      ",inconclusive" to fail also when something went unseen. "never" only reports.
    default: high
  allow:
    description: Expected hosts and networks, separated by spaces, commas or lines.
  rules:
    description: The JSON of a rule file. The watch starts before the checkout, so this is no path.
  archive:
    description: >-
      The URL or path of a release's credtrace-VERSION-x86_64.tar.gz. By default, the action uses
      the credtrace on PATH, or else downloads the release that it belongs to.
  sha256:
    description: The archive's checksum. By default, it is taken from SHA256SUMS beside the archive.
runs:
  using: node24
  pre: packaging/github/start.js
  main: packaging/github/start.js
  post: packaging/github/stop.js
branding:
  icon: shield
  color: blue
