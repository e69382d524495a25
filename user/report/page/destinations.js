
// Where watched code connected and sent, those with alerts first.

const EXITS = { dns: "DNS queries", response: "Answers to a client", stdout: "Standard output" };
const COLUMNS = ["Alerts", "Name", "Address", "TLS", "Connects#", "Sends#", "Failed or blocked#"];

function destinationCells({ place, matches }, showAlert) {
  const claimed = place.claimed.filter((name) => name !== place.ip && !place.names.includes(name));
  const [first] = [...matches].sort((a, b) => rank(a) - rank(b));
  return [
    first && [badge(worst(matches)), " ",
      button("link", count(matches.length, "alert"), () => showAlert(first))],
    [el("b", EXITS[place.exit] ?? place.names.join(", ")),
      EXITS[place.exit] && el("p.faint.small", place.names.join(", ")),
      claimed.length > 0 && el("p.faint.small", `requests named ${claimed.join(", ")}`)],
    place.ip ? el("code", endpoint(place.ip, place.port)) : place.port > 0 && `port ${place.port}`,
    { read: "contents seen", unread: "contents not seen" }[place.tls],
    number(place.connects),
    number(place.sends),
    number(place.refused),
  ];
}

function drawDestinations(alertsById, showAlert) {
  const rows = data.destinations.map((place) => {
    const matches = place.alerts.map((id) => alertsById.get(id)).filter(Boolean);
    return { place, matches, rank: Math.min(SEVERITIES.length, ...matches.map(rank)) };
  });
  const traffic = ({ place }) => place.connects + place.sends;
  rows.sort((a, b) => a.rank - b.rank || traffic(b) - traffic(a));

  fill(body("destinations"),
    rows.length
      ? table(COLUMNS, rows, 25, (row) => destinationCells(row, showAlert))
      : el("p.card.faint", "None."),
    data.hiddenSends > 0 && el("p.faint",
      `This page leaves out ${number(data.hiddenSends)} connects and sends to other places.`));
}
