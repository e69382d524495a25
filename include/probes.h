/* The kinds of uprobe that the eBPF sensor puts on libraries. Its loader and hooks share them. */
#pragma once

/* Which arguments a probed function takes. This is the uprobe's cookie. */
enum probe_type {
    PROBE_GETENV,       /* (name) */
    PROBE_WRITE,        /* (session, bytes, length), in the C calling convention */
    PROBE_WRITE_INT,    /* as PROBE_WRITE, but the length is an int */
    PROBE_WRITE_GO,     /* crypto/tls.(*Conn).Write, in Go's register convention */
    PROBE_FREE,         /* (session): the TLS session ends */
    PROBE_SEAL,         /* AWS-LC's EVP_AEAD_CTX_seal() */
    PROBE_SEAL_SCATTER, /* AWS-LC's EVP_AEAD_CTX_seal_scatter() */
    PROBE_SEAL_RING,    /* the seal function of one of ring's algorithms */
};
