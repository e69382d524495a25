/*
 * Plaintext that rustls hands to its cipher, a record at a time.
 *
 * A call is TLS only if its associated data is the header of a record of just that length. Each key
 * is a session. The record is encrypted where it lies, so the socket that is later given the same
 * bytes is the session's, whichever thread writes them.
 */
#include "observe/tls/session.h"

#define TLS12_ASSOCIATED 13 /* a sequence number, and then a header */
#define TLS_VERSION 0x0303
#define KEY_UPDATE 24
#define FIRSTS_OF_A_LENGTH 16
/* An allocator writes into the start of a buffer that is freed. */
#define SAMPLE_AT 32

/* A cipher's call, in whichever library. */
struct seal {
    struct probed_call call;
    u64 key, nonce, associated, associated_len;
    u64 in, len, out;
    u64 extra, extra_len; /* more plaintext, which follows */
    u64 sealed;           /* the length of it all */
    u64 type;             /* of the record's content */
};

/* A session's first record of data, until a socket has been given it. */
struct first_record {
    u64 time;
    u64 session;
    u64 out; /* where its ciphertext lies */
    u64 thread;
};

MAP(first_records, LRU_HASH, 512, u64, struct first_record);

SHARED_INLINE struct seal *seal_of(struct work *w)
{
    return (void *)w->slack;
}

/* (ctx, out, out_len, max_out_len, nonce, nonce_len, in, in_len, ad, ad_len) */
SHARED_INLINE void decode_seal(struct seal *seal, const u64 *args)
{
    seal->key = args[0];
    seal->out = args[1];
    seal->nonce = args[4];
    seal->in = args[6];
    seal->len = args[7];
    seal->associated = args[8];
    seal->associated_len = args[9];
}

/* (ctx, out, tag, tag_len, max_tag_len, nonce, nonce_len, in, in_len, extra, len, ad, ad_len) */
SHARED_INLINE void decode_seal_scatter(struct seal *seal, const u64 *args)
{
    seal->key = args[0];
    seal->out = args[1];
    seal->nonce = args[5];
    seal->in = args[7];
    seal->len = args[8];
    seal->extra = args[9];
    seal->extra_len = args[10];
    seal->associated = args[11];
    seal->associated_len = args[12];
}

/* (key, nonce, aad, aad_len, in_out, len) */
SHARED_INLINE void decode_ring(struct seal *seal, const u64 *args)
{
    seal->key = args[0];
    seal->nonce = args[1];
    seal->associated = args[2];
    seal->associated_len = args[3];
    seal->in = seal->out = args[4];
    seal->len = args[5];
}

SHARED_INLINE u8 user_byte(u64 address)
{
    u8 byte = 0;
    bpf_probe_read_user(&byte, 1, (const void *)address);
    return byte;
}

/* Whether the call seals a TLS record. If so, sets the type, and len to that of the content. */
SHARED_INLINE bool read_header(struct seal *seal)
{
    u8 header[TLS_HEADER];
    bool tls13 = seal->associated_len == TLS_HEADER;
    const u8 *end = (const u8 *)seal->associated + seal->associated_len;
    seal->sealed = seal->len + seal->extra_len;
    if ((!tls13 && seal->associated_len != TLS12_ASSOCIATED) || !seal->len ||
        seal->extra_len > tls13 || bpf_probe_read_user(header, TLS_HEADER, end - TLS_HEADER) ||
        (header[1] << 8 | header[2]) != TLS_VERSION ||
        (u64)(header[3] << 8 | header[4]) != seal->sealed + (tls13 ? TLS_TAG : 0))
        return false;
    seal->type = header[0];
    if (!tls13)
        return true;

    /* In TLS 1.3 the real type is the plaintext's last byte. rustls adds no padding. */
    seal->len = seal->sealed - 1;
    seal->type = user_byte(seal->extra_len ? seal->extra : seal->in + seal->len);
    return header[0] == TLS_RECORD_DATA;
}

SHARED_INLINE u64 first_record_key(const struct process *p, u64 sealed, u64 turn)
{
    return mix(mix(p->serial, sealed), turn);
}

/* Where all places for its length are taken, the oldest record gives way. */
SHARED_INLINE void keep_first_record(const struct process *p, const struct seal *seal, u64 session)
{
    struct first_record first = {bpf_ktime_get_boot_ns(), session, seal->out, current_thread()};
    u64 oldest_key = 0, oldest_time = -1ULL;
    for (u64 turn = 0; turn < FIRSTS_OF_A_LENGTH; turn++) {
        u64 key = first_record_key(p, seal->sealed, turn);
        if (!bpf_map_update_elem(&first_records, &key, &first, BPF_NOEXIST))
            return;
        const struct first_record *old = bpf_map_lookup_elem(&first_records, &key);
        if (old && old->time < oldest_time) {
            oldest_time = old->time;
            oldest_key = key;
        }
    }
    bpf_map_update_elem(&first_records, &oldest_key, &first, BPF_ANY);
}

/* Returns whether the call seals application data, and leaves its session in w->session. */
__noinline int begin_seal(struct work *w, struct process *p)
{
    if (!w || !p)
        return false;
    struct seal *seal = seal_of(w);
    if (!read_header(seal))
        return false;

    /* A nonce starts with the same bytes for the life of its key. They tell keys at one address
     * apart. */
    u32 salt = 0;
    bpf_probe_read_user(&salt, sizeof(salt), (const void *)seal->nonce);
    w->session = mix(seal->key, salt);
    struct stream *stream = find_session(p, w->session);
    if (stream && seal->type == TLS_RECORD_HANDSHAKE && user_byte(seal->in) == KEY_UPDATE)
        stream->session.ended = true;
    if (seal->type != TLS_RECORD_DATA || !seal->len)
        return false;

    p->tls.seals = true;
    if (!stream && new_session(p, w->session))
        keep_first_record(p, seal, w->session);
    return true;
}

__noinline int on_seal(struct work *w, struct process *p, enum probe_type type)
{
    if (!w || !p)
        return 0;
    struct seal *seal = seal_of(w);
    const u64 *args = seal->call.args;
    seal->extra_len = 0;
    if (type == PROBE_SEAL)
        decode_seal(seal, args);
    else if (type == PROBE_SEAL_SCATTER)
        decode_seal_scatter(seal, args);
    else if (args[3] <= TLS12_ASSOCIATED)
        decode_ring(seal, args);
    else /* Rust passes the address of a large result first. */
        decode_ring(seal, args + 1);

    struct stream *stream = begin_seal(w, p) ? find_session(p, w->session) : NULL;
    if (!stream)
        return 0;
    w->cursor = (struct cursor){.base = seal->in, .left = seal->len, .limit = seal->len};
    return send_plaintext(w, p, stream, stream->offset);
}

/* What the choice among first records knows so far. It lies in w->slack. */
struct choice {
    u64 sample_at; /* in the ciphertext */
    u64 sample; /* the bytes that the socket is given there, or 0 if they are not in this chunk */
    u64 rank, key, session;
};

/*
 * The higher the better, and 0 for none. Before version 0.23 rustls frees the ciphertext once it
 * has copied it, so it may be gone. Then the oldest fits best, and first the writing thread's own.
 */
SHARED_INLINE u64 rank_of(const struct first_record *first, const struct choice *choice)
{
    u64 sample = 0, age = min(bpf_ktime_get_boot_ns() - first->time, 1ULL << 60);
    bpf_probe_read_user(&sample, sizeof(sample), (const void *)(first->out + choice->sample_at));
    if (sample && sample == choice->sample)
        return -1ULL - age;
    if (age > TLS_PARKED_FOR)
        return 0;
    return 1 + age + (first->thread == current_thread() ? TLS_PARKED_FOR : 0);
}

/* end is where the ciphertext ends in the chunk. */
SHARED_INLINE void choose_first_record(struct work *w, const struct process *p, u64 sealed, u64 end)
{
    struct choice *choice = (void *)w->slack;
    choice->sample_at = sealed >= sizeof(u64) ? min(sealed - sizeof(u64), SAMPLE_AT) : 0;
    choice->sample = 0;
    u64 at = end - sealed + choice->sample_at;
    if (at + sizeof(u64) <= w->len)
        bpf_probe_read_kernel(&choice->sample, sizeof(u64), chunk_of(w) + at_most(at, CHUNK));

    for (u64 turn = 0; turn < FIRSTS_OF_A_LENGTH; turn++) {
        u64 key = first_record_key(p, sealed, turn);
        const struct first_record *first = bpf_map_lookup_elem(&first_records, &key);
        u64 rank = first ? rank_of(first, choice) : 0;
        if (first && rank > choice->rank) {
            choice->rank = rank;
            choice->key = key;
            choice->session = first->session;
        }
    }
}

/* Finds the session whose first record has this size. Its body starts so far into the chunk. */
__noinline int claim_sealed(struct work *w, struct process *p, u64 size, u64 body)
{
    if (!w || !p || !p->tls.seals)
        return false;
    struct choice *choice = (void *)w->slack;
    choice->rank = 0;
    /* In TLS 1.2, AES-GCM puts a part of its nonce before the ciphertext. */
    choose_first_record(w, p, size - TLS_TAG, body + size - TLS_TAG);
    choose_first_record(w, p, size - TLS12_OVERHEAD, body + size - TLS_TAG);
    u64 key = choice->key;
    if (!choice->rank || bpf_map_delete_elem(&first_records, &key))
        return false;
    w->session = choice->session;
    return true;
}
