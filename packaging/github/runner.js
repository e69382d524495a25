// How an action talks to GitHub's runner, and how this one runs credtrace.
"use strict";

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");

/** @param {string} name @returns {string} */
const input = (name) => (process.env[`INPUT_${name.toUpperCase()}`] ?? "").trim();

/** What the start of the watch leaves for its end.
 * @typedef {{program: string, sandbox: string, records: string}} Watch */

/** @returns {Watch | undefined} */
const savedWatch = () => (process.env.STATE_watch ? JSON.parse(process.env.STATE_watch) : undefined);

/** @param {Watch} watch */
const saveWatch = (watch) =>
  fs.appendFileSync(process.env.GITHUB_STATE, `watch<<END\n${JSON.stringify(watch)}\nEND\n`);

/** @param {string} text @param {RegExp} special @returns {string} */
const escape = (text, special) =>
  text.replace(special, (char) => `%${char.charCodeAt(0).toString(16).padStart(2, "0").toUpperCase()}`);

/** @param {"notice" | "warning" | "error"} level @param {string} title @param {string} text */
function annotate(level, title, text) {
  console.log(`::${level} title=${escape(title, /[%\r\n:,]/g)}::${escape(text, /[%\r\n]/g)}`);
}

/** @param {string[]} command @param {import("node:child_process").SpawnSyncOptions} options */
function runAsRoot(command, options) {
  const [program, ...args] = process.getuid() === 0 ? command : ["sudo", "-n", ...command];
  const done = spawnSync(program, args, { encoding: "utf8", maxBuffer: Infinity, ...options });
  if (done.error) throw done.error;
  return done;
}

/** Runs a step, and fails it with an annotation if it throws. @param {() => void} step */
function runStep(step) {
  try {
    step();
  } catch (error) {
    annotate("error", "credtrace", error.message);
    process.exitCode = 1;
  }
}

module.exports = { annotate, input, runAsRoot, runStep, saveWatch, savedWatch };
