/* What the eBPF sensor's two halves share about the probes on libraries. */
#pragma once

/* Which arguments a probed function takes. This is the uprobe's cookie. */
enum probe_type {
    PROBE_GETENV,       /* (name) */
    PROBE_WRITE,        /* (session, bytes, length), in the C calling convention */
    PROBE_WRITE_INT,    /* the same, but only the length's low 32 bits count */
    PROBE_WRITE_GO,     /* crypto/tls.(*Conn).Write, in Go's register convention */
    PROBE_FREE,         /* (session), which ends */
    PROBE_SEAL,         /* AWS-LC's EVP_AEAD_CTX_seal() */
    PROBE_SEAL_SCATTER, /* AWS-LC's EVP_AEAD_CTX_seal_scatter() */
    PROBE_SEAL_RING,    /* the seal function of one of ring's algorithms */
};
