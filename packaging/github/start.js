// The action's pre and main steps. The runner skips pre for a local action, so either can start the watch.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { install } = require("./install");
const { input, runAsRoot, runStep, saveWatch, savedWatch } = require("./runner");

/** @param {string} folder @returns {string[]} */
function policyOptions(folder) {
  const options = (input("allow").match(/[^\s,]+/g) ?? []).map((host) => `--allow=${host}`);
  if (input("fail-on") !== "never") options.push(`--fail-on=${input("fail-on")}`);
  if (input("rules")) {
    const file = path.join(folder, "rules.json");
    fs.writeFileSync(file, input("rules"));
    options.push(`--rules=${file}`);
  }
  return options;
}

runStep(() => {
  if (savedWatch()) return;
  // A process that `docker exec` started has no parent in its container.
  if (process.platform !== "linux" || !process.ppid)
    throw new Error("credtrace needs a job that runs on a Linux runner itself, not in a container");

  const folder = fs.mkdtempSync(path.join(process.env.RUNNER_TEMP, "credtrace-"));
  const watch = {
    program: install(folder),
    sandbox: [process.env.GITHUB_RUN_ID, process.env.GITHUB_JOB, process.ppid].join("-"),
    records: path.join(folder, "alerts.json"),
  };
  const monitor = [watch.program, "monitor", "--job", `--parent=${process.ppid}`,
    `--sandbox=${watch.sandbox}`, `--json=${watch.records}`, ...policyOptions(folder)];
  if (runAsRoot(monitor, { stdio: "inherit" }).status !== 0)
    throw new Error("the watch did not start; this step's log says why");
  saveWatch(watch);
});
