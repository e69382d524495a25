
// The verdict, what to rotate, and what was not covered.

const summary = data.summary.credtrace;

const ORIGINS = {
  file: (rest) => rest,
  env: (rest) => `$${rest}`,
  process: (rest) => `process ${rest}`,
  metadata: (rest) => `metadata service ${rest}`,
  argv: () => "command arguments",
};

function originOf(origin = "") {
  const [type] = origin.split(":");
  return Object.hasOwn(ORIGINS, type) ? ORIGINS[type](origin.slice(type.length + 1)) : origin;
}

const titleOf = (credential) =>
  (credential.title ?? credential.kind).replace(/^an? /, "") + (credential.decoy ? " (decoy)" : "");

// Rules put commands in backticks.
const advice = (text) =>
  capital(text).split("`").map((part, index) => (index % 2 ? el("code", part) : part));

function exitOf({ destination = {}, credtrace }) {
  if (credtrace.exit === "stdout") return "standard output";
  const host = destination.domain ?? destination.ip ?? destination.address ?? "unknown";
  if (credtrace.exit === "response") return `a client at ${host}`;
  return credtrace.exit === "dns" ? host : endpoint(host, destination.port);
}

const stopped = ({ credtrace, event }) =>
  credtrace.exit && (credtrace.blocked || event.outcome === "failure");
const gotOut = (alert) =>
  alert.credtrace.exit && alert.credtrace.evidence !== "behavior" && !stopped(alert);

// From the most urgent. The first that any of a credential's alerts fits describes it.
const FATES = [
  ["Its value reached", (alert) => gotOut(alert) && alert.credtrace.evidence === "value"],
  ["It may have reached", gotOut],
  ["Stopped on its way to", stopped],
  ["Read or used, and not seen to leak", () => true],
];

function credentialsIn(alerts) {
  const found = new Map();
  for (const alert of alerts) {
    for (const credential of alert.credtrace.credentials) {
      if (!found.has(credential.fingerprint))
        found.set(credential.fingerprint, { ...credential, alerts: [] });
      found.get(credential.fingerprint).alerts.push(alert);
    }
  }
  for (const credential of found.values()) {
    credential.fate = FATES.findIndex(([, fits]) => credential.alerts.some(fits));
    credential.alerts = credential.alerts.filter(FATES[credential.fate][1]);
  }
  const urgency = ({ fate, alerts, decoy }) =>
    (decoy ? 200 : fate < 2 ? 0 : 100) + 10 * rank(alerts[0]) + fate;
  return [...found.values()].sort((a, b) => urgency(a) - urgency(b));
}

function headline() {
  if (summary.verdict === "clean") return "Clean: no credential was seen to leave";
  if (summary.verdict === "inconclusive") return "Inconclusive: no alert, but not all was seen";
  const real = credentialsIn(data.alerts).filter((credential) => !credential.decoy);
  const [proven, possible] = [0, 1].map(
    (fate) => real.filter((credential) => credential.fate === fate).length);
  const perhaps = possible ? `, and ${number(possible)} more may have` : "";
  const floor = summary.alerts > data.alerts.length ? "At least " : "";
  if (proven) return `${floor}${count(proven, "credential")} leaked${perhaps}`;
  if (possible) return `${floor}${count(possible, "credential")} may have leaked`;
  const kind = summary.broker ? "real credential" : "credential";
  return `${count(summary.alerts, "alert")}, and no ${kind} was seen to leave`;
}

function drawVerdict() {
  const { host, event } = data.summary;
  const began = data.timeline.start.slice(0, 19).replace("T", " ");
  const figures = ["alerts", "processes", "facts", "lost"].map((name) =>
    el("div", el("dt", name), el("dd", number(summary[name]))));
  const about = [
    `Verdict: ${summary.verdict}`, host?.name, `${began} UTC`, duration(event.duration),
    `${summary.sensor} sensor`, summary.enforce && "enforced", summary.dry_run && "dry run",
    summary.broker && "brokered",
  ];
  const section = document.getElementById("verdict");
  section.classList.add(data.alerts.length ? worst(data.alerts) : summary.verdict);
  fill(section,
    el("div", el("h1", headline()), el("p.faint", about.filter(Boolean).join(" · "))),
    el("dl.figures", figures));
}

function rotationCells(credential) {
  const leaks = credential.alerts.filter((alert) => gotOut(alert) || stopped(alert));
  const exits = [...new Set(leaks.map(exitOf))];
  const rest = exits.length > 3 ? ` and ${exits.length - 3} more` : "";
  const { key_id, subject, expires } = credential;
  const fate = credential.decoy && !credential.fate ? "Only its decoy reached"
    : FATES[credential.fate][0];
  const identity = [key_id, subject, expires && `expires ${expires.slice(0, 16)}Z`];
  return [
    badge(worst(credential.alerts)),
    [button("link", titleOf(credential), () => filterBy(credential.fingerprint)),
      el("p.faint.small", identity.filter(Boolean).join(" · ") || credential.fingerprint)],
    el("code", originOf(credential.origin)),
    `${fate} ${exits.slice(0, 3).join(", ")}${rest}`,
    advice(credential.rotate ?? "revoke it and issue a new one"),
  ];
}

function drawRotation(alerts, fingerprint) {
  const credentials = credentialsIn(alerts).filter(
    (credential) => !fingerprint || credential.fingerprint === fingerprint);
  const headings = ["Severity", "Credential", "From", "What happened", "What to do"];
  fill(body("rotate"), credentials.length
    ? table(headings, credentials, 10, rotationCells)
    : el("p.card.faint", "No alert here names a credential."));
}

const LIMITS = [
  "Code that encrypts a secret in memory, with no file or pipe on the way, is seen only as " +
    "a connection.",
  "A stolen credential's later use from another machine is out of sight.",
];

function drawCoverage() {
  const group = (title, lines) => lines.length > 0 &&
    [el("h3", title), el("ul", lines.map((line) => el("li", line)))];
  fill(body("coverage"),
    group("Gaps in this watch", summary.reasons.length ? summary.reasons : ["None."]),
    group("Lost", summary.losses.map((loss) => `${loss.cause}: ${number(loss.count)}`)),
    group("TLS whose contents were not seen", summary.unread),
    group("Followed by flow only: no value to look for", data.unscanned.map(originOf)),
    group("Quieted by exceptions",
      summary.exceptions.map((hit) => `${hit.reason}: ${number(hit.count)}`)),
    group("Never covered", LIMITS));
}
