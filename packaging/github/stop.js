// The action's post step: ends the watch, and writes the summary and the annotations.
"use strict";

const { randomUUID } = require("node:crypto");
const { annotate, input, runAsRoot, runStep, savedWatch } = require("./runner");

const FAIL_ON_IS_MET = 123;
const LEVELS = { critical: "error", high: "error", medium: "warning", low: "notice" };

/** The runner obeys "##[...]" anywhere in a line, and watched code chose parts of this text.
 * @param {string} text */
function printAsText(text) {
  const token = randomUUID();
  console.log(`::stop-commands::${token}\n${text}::${token}::`);
}

/** GitHub shows only a step's first annotations, so the most severe come first.
 * @param {string} file */
function annotateRecords(file) {
  const records = runAsRoot(["cat", file], {}).stdout.split("\n").slice(0, -1).map((line) => JSON.parse(line));
  const alerts = records.filter((record) => record.event.kind === "alert");
  for (const { rule, message, credtrace } of alerts.sort((a, b) => b.event.severity - a.event.severity))
    annotate(LEVELS[credtrace.severity], `credtrace: ${rule.id}`, `${message}\nNext: ${credtrace.advice}`);

  const reasons = records.find((record) => record.credtrace.final)?.credtrace.reasons ?? [];
  if (reasons.length) annotate("warning", "credtrace: not everything was seen", reasons.join("\n"));
}

runStep(() => {
  const watch = savedWatch();
  if (!watch) return; // the start has failed the job already
  const stop = runAsRoot([watch.program, "stop", `--summary=${process.env.GITHUB_STEP_SUMMARY}`, watch.sandbox], {});
  printAsText(stop.stdout + stop.stderr);
  annotateRecords(watch.records);
  if (stop.status === FAIL_ON_IS_MET) throw new Error(`the job has failed, by fail-on: ${input("fail-on")}`);
  if (stop.status !== 0) throw new Error("the watch gave no verdict; this step's log says why");
});
