
// Each alert, with a drawing of the way from source to exit.

const SOURCES_DRAWN = 4;
const CHANNELS = { unix: "Unix socket", args: "arguments" };
const EXIT_DETAILS = {
  dns: "a DNS query",
  response: "a server's answer",
  stdout: "a log or transcript",
};

function node(type, symbol, name, detail) {
  return el(`div.node.${type}`, icon(symbol), el("span", el("b", name), el("small", detail)));
}

// A dashed arrow is a way that the secret could have gone. A solid one is where it was seen to go.
function edge(alert, label, leaving) {
  const proof = alert.credtrace.evidence === "value" ? "" : "unproven";
  return el(`div.edge.${proof}.${leaving ? "leaving" : ""}`,
    el("span", label || "\u00a0"), icon("tip"));
}

function sourceNodes({ credtrace: { credentials, path = [] } }) {
  if (!credentials.length) {
    return path.filter((hop) => hop.type === "source")
      .map((hop) => node("source", "source", originOf(hop.name)));
  }
  const rest = credentials.length - SOURCES_DRAWN;
  return credentials.slice(0, SOURCES_DRAWN)
    .map((credential) => node("source", "source", titleOf(credential), originOf(credential.origin)))
    .concat(rest > 0 ? el("small.faint", `and ${rest} more, under Details`) : []);
}

// The processes on the way, each with the channels that led to it.
function stepsOf({ credtrace: { path = [] }, process }) {
  const steps = [];
  let channels = [];
  for (const hop of path) {
    if (hop.type === "process") {
      steps.push({ ...hop, channels });
      channels = [];
    } else if (hop.type !== "source" && hop.type !== "exit") {
      channels.push(hop.name ?? CHANNELS[hop.type] ?? hop.type);
    }
  }
  if (steps.length || !process) return steps;
  return [{ name: process.executable, pid: process.pid, channels }];
}

function exitNode(alert) {
  const { credtrace, destination = {}, event } = alert;
  const details = [
    EXIT_DETAILS[credtrace.exit],
    destination.domain && credtrace.exit === "network" && destination.ip,
    credtrace.masked ? "masked"
      : credtrace.blocked ? "blocked" : event.outcome === "failure" && "the send failed",
  ];
  const symbol = credtrace.blocked ? "blocked" : credtrace.exit === "stdout" ? "stdout" : "exit";
  return node("exit", symbol, exitOf(alert), details.filter(Boolean).join(" · "));
}

function drawing(alert) {
  const { exit, encoding, tls, sandbox } = alert.credtrace;
  const sources = sourceNodes(alert);
  const steps = stepsOf(alert);
  if (!sources.length && !steps.length) return null;

  const inside = steps.map((step, index) => el("div.step",
    (index > 0 || sources.length > 0) && edge(alert, step.channels.join(", ")),
    node("process", "process", basename(step.name ?? "process"), `pid ${step.pid}`),
    exit && index === steps.length - 1 && edge(alert, "", true)));
  const carrier = [encoding !== "plain" && encoding, tls && "TLS"].filter(Boolean).join(" in ");
  return el("figure.drawing",
    el("div.inside",
      el("span.boundary", `sandbox ${sandbox ?? ""}`), el("div.sources", sources), inside),
    exit && [edge(alert, carrier), exitNode(alert)]);
}

function definitions(pairs) {
  return el("dl.facts", pairs.filter(([, value]) => value && value.length !== 0)
    .map(([term, value]) => [el("dt", term), el("dd", value)]));
}

function details({ credtrace, process = {}, user, http, url, threat, event }) {
  const code = (text) => text && el("code", text);
  const credentials = credtrace.credentials.map((credential) =>
    el("p", `${titleOf(credential)} `,
      code(`${originOf(credential.origin)} ${credential.fingerprint}`)));
  const ancestry = (credtrace.ancestors ?? []).map((ancestor) =>
    `${basename(ancestor.executable ?? "process")} (${ancestor.pid})`);
  return el("details", el("summary", "Details"), definitions([
    ["Command", code(process.args?.join(" "))],
    ["Program", code(process.executable)],
    ["Script", code(credtrace.script)],
    ["Directory", code(process.working_directory)],
    ["User", user?.name ?? user?.id],
    ["Started by", ancestry.join(" ← ")],
    ["Request", http && code(`${http.request.method} ${url?.path ?? ""}`)],
    ["Claimed host", credtrace.claimed_host],
    ["Proxy", credtrace.proxy],
    ["Credentials", credentials],
    ["Not listed", credtrace.credentials_omitted],
    ["ATT&CK", threat?.technique.id.join(", ")],
    ["Event id", code(event.id)],
  ]));
}

function alertCard(alert) {
  const { severity, evidence, proof, advice: next } = alert.credtrace;
  const about = `${alert.rule.id} · ${evidence} · ${alert["@timestamp"].slice(11, 23)}`;
  const card = el(`article.card.${severity}`,
    el("div.headline", badge(severity), el("h3", alert.message), el("span.faint.small", about)),
    drawing(alert),
    definitions([["Proof", capital(proof ?? "")], ["Next", next && advice(next)]]),
    details(alert));
  card.tabIndex = -1;
  return card;
}

// Returns a function that brings one of the alerts into view.
function drawAlerts(alerts) {
  const list = el("div");
  const more = paged(list, alerts, 20, alertCard);
  const left = summary.alerts - data.alerts.length;
  fill(body("leaks"), list, more,
    !alerts.length &&
      el("p.card.faint", data.alerts.length ? "No alert fits the filters." : "None."),
    left > 0 && el("p.faint",
      `This page leaves out ${count(left, "more alert")}. credtrace replay lists them all.`));
  return (alert) => more.reveal(alerts.indexOf(alert)).focus();
}
