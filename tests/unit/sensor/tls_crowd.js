// A client of test_plaintext.c: 96 connections at once, many with equal lengths.
const crypto = require("crypto");
const fs = require("fs");
const tls = require("tls");

const pem = fs.readFileSync("both.pem");

function talk(size, early, options) {
  const socket = tls.connect(4433, "127.0.0.1", { servername: "localhost", ca: pem, ...options });
  const random = crypto.randomBytes(size);
  const write = () => [random, random, random, "<end>"].forEach((piece) => socket.write(piece));
  if (early) write();
  else socket.on("secureConnect", write);
  socket.on("data", () => socket.destroy());
}

// The records of 2, 36 and 52 bytes are as long as an alert and the two kinds of Finished.
for (const size of [1, 2, 36, 52, 1000, 1000, 1000, 1000, 1000, 16384, 20000, 100000])
  for (const maxVersion of ["TLSv1.3", "TLSv1.2"])
    for (const proof of [{}, { key: pem, cert: pem }])
      for (const early of [true, false]) talk(size, early, { maxVersion, ...proof });
