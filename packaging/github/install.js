// Finds credtrace, or unpacks a release's archive.
"use strict";

const { execFileSync } = require("node:child_process");
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { input } = require("./runner");

/** @returns {string | undefined} */
const installed = () =>
  process.env.PATH.split(":")
    .map((folder) => path.resolve(folder, "credtrace"))
    .find((file) => fs.existsSync(file));

/** The archive of the release that this copy of the action belongs to. @returns {string} */
function ownArchive() {
  const repository = process.env.GITHUB_ACTION_REPOSITORY;
  if (!repository) throw new Error('credtrace is not installed: give the input "archive"');
  const project = fs.readFileSync(path.join(__dirname, "../../CMakeLists.txt"), "utf8");
  const [, version] = project.match(/^project\(credtrace VERSION (\S+)/m);
  return `${process.env.GITHUB_SERVER_URL}/${repository}/releases/download/v${version}/` +
    `credtrace-${version}-${os.machine()}.tar.gz`;
}

/** curl, unlike fetch(), uses the runner's proxy. @param {string} place @returns {Buffer} */
const read = (place) =>
  /^https?:/.test(place)
    ? execFileSync("curl", ["--fail", "--silent", "--show-error", "--location", "--retry", "3", place],
      { maxBuffer: Infinity })
    : fs.readFileSync(place);

/** @param {string} archive @returns {string | undefined} */
function listedChecksum(archive) {
  const name = path.basename(archive);
  const lines = read(archive.slice(0, -name.length) + "SHA256SUMS").toString().split(/\r?\n/);
  return lines.map((line) => line.split(/ [ *]/)).find(([, file]) => file === name)?.[0];
}

/** @param {string} folder an empty one @returns {string} the program's path */
function install(folder) {
  const found = input("archive") ? undefined : installed();
  if (found) return found;

  const archive = input("archive") || ownArchive();
  const bytes = read(archive);
  const actual = createHash("sha256").update(bytes).digest("hex");
  const expected = input("sha256") || listedChecksum(archive);
  if (actual !== expected?.toLowerCase())
    throw new Error(`${archive} has the checksum ${actual}, and should have ${expected ?? "one in SHA256SUMS"}`);
  execFileSync("tar", ["-xz", "--strip-components=1", "-C", folder], { input: bytes });
  return path.join(folder, "bin/credtrace");
}

module.exports = { install };
