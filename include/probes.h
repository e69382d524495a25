/* What the eBPF sensor's two halves share about the probes on TLS libraries. */
#pragma once

/* A uprobe's cookie. */
enum probe_type {
    PROBE_WRITE,
    PROBE_WRITE_INT,
    PROBE_WRITE_GO,
};
