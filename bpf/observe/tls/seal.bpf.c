/*
 * Plaintext that rustls hands to its cipher, a record at a time.
 *
 * A call is TLS only if its associated data is the header of a record of just that length. Each key
 * is a session. The record is encrypted where it lies, so the socket that is later given the same
 * bytes is the session's, whichever thread writes them.
 */
#include "observe/tls/session.h"

#define TLS_VERSION 0x0303
#define KEY_UPDATE 24
#define FIRSTS_OF_A_LENGTH 16
/* Ciphertext is compared at this offset, since an allocator overwrites a freed buffer's start. */
#define SAMPLE_AT 32

/* The TLS record that a cipher's call encrypts. */
struct sealed_record {
    u64 sealed_len;  /* of all the plaintext */
    u64 content_len; /* without the byte that gives the type in TLS 1.3 */
    u64 type;        /* of the content */
};

/* A session's first record of data, until a socket has been given it. */
struct first_record {
    u64 time;
    u64 session;
    u64 out; /* where its ciphertext lies */
    u64 thread;
};

MAP(first_records, LRU_HASH, 512, u64, struct first_record);

SHARED_INLINE u8 user_byte(u64 address)
{
    u8 byte = 0;
    bpf_probe_read_user(&byte, 1, (const void *)address);
    return byte;
}

/* Returns whether the call encrypts a TLS record, and if so describes that. */
SHARED_INLINE bool read_record(const struct seal_call *seal, struct sealed_record *record)
{
    u8 header[TLS_HEADER];
    bool tls13 = seal->associated_len == TLS_HEADER;
    const u8 *end = (const u8 *)seal->associated + seal->associated_len;
    record->content_len = record->sealed_len = seal->in_len + seal->extra_len;
    if ((!tls13 && seal->associated_len != TLS12_ASSOCIATED) || !seal->in_len ||
        seal->extra_len > tls13 || bpf_probe_read_user(header, TLS_HEADER, end - TLS_HEADER) ||
        (header[1] << 8 | header[2]) != TLS_VERSION ||
        tls_size_in_header(header) != record->sealed_len + (tls13 ? TLS_TAG : 0))
        return false;
    record->type = header[0];
    if (!tls13)
        return true;

    /* In TLS 1.3 the real type is the plaintext's last byte. rustls adds no padding. */
    record->content_len--;
    record->type = user_byte(seal->extra_len ? seal->extra : seal->in + record->content_len);
    return header[0] == TLS_RECORD_DATA;
}

SHARED_INLINE u64 first_record_key(const struct tracked_process *p, u64 sealed, u64 turn)
{
    return mix(mix(p->serial, sealed), turn);
}

/* Where all places for its length are taken, the oldest record gives way. */
SHARED_INLINE void keep_first_record(const struct tracked_process *p, u64 sealed, u64 session,
                                     u64 out)
{
    struct first_record first = {bpf_ktime_get_boot_ns(), session, out, current_thread()};
    u64 oldest_key = 0, oldest_time = -1ULL;
    for (u64 turn = 0; turn < FIRSTS_OF_A_LENGTH; turn++) {
        u64 key = first_record_key(p, sealed, turn);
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

/* If the call encrypts application data, points the cursor at that and returns its session. */
__noinline u64 begin_seal(struct hook_scratch *s, struct tracked_process *p)
{
    if (!s || !p)
        return 0;
    const struct seal_call *seal = &s->op.seal;
    struct sealed_record *record = SCRATCH_LOCAL(s, struct sealed_record);
    if (!read_record(seal, record))
        return 0;

    /*
     * A key's nonces all start with the same bytes, which tell it from a later key at its address.
     */
    u32 salt = 0;
    bpf_probe_read_user(&salt, sizeof(salt), (const void *)seal->nonce);
    u64 session = mix(seal->key, salt);
    struct tracked_stream *stream = find_session(p, session);
    if (stream && record->type == TLS_RECORD_HANDSHAKE && user_byte(seal->in) == KEY_UPDATE)
        stream->session.ended = true;
    if (record->type != TLS_RECORD_DATA || !record->content_len)
        return 0;

    p->tls.seals = true;
    if (!stream && new_session(p, session))
        keep_first_record(p, record->sealed_len, session, seal->out);
    cursor_point_at(s, seal->in, record->content_len);
    return session;
}

__noinline int observe_seal(struct hook_scratch *s, struct tracked_process *p)
{
    struct tracked_stream *stream = s && p ? find_session(p, begin_seal(s, p)) : NULL;
    if (stream)
        send_plaintext(s, p, stream, stream->offset);
    return 0;
}

/* The search for the first record that a socket is being given. */
struct record_choice {
    u64 sample_at; /* in the ciphertext */
    u64 sample; /* the bytes that the socket is given there, or 0 if they are not in this chunk */
    u64 rank, key, session; /* of the best record so far */
};

/*
 * How well a first record fits the bytes on the socket: higher is better, and 0 is not at all. The
 * same ciphertext is best. But before version 0.23, rustls frees the ciphertext once it has copied
 * it. Then the writing thread's own records come before others, and older ones before newer ones.
 */
SHARED_INLINE u64 rank_of(const struct first_record *first, const struct record_choice *choice)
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
SHARED_INLINE void choose_first_record(struct hook_scratch *s, const struct tracked_process *p,
                                       u64 sealed, u64 end)
{
    struct record_choice *choice = SCRATCH_LOCAL(s, struct record_choice);
    choice->sample_at = sealed >= sizeof(u64) ? min(sealed - sizeof(u64), SAMPLE_AT) : 0;
    choice->sample = 0;
    u64 at = end - sealed + choice->sample_at;
    if (at + sizeof(u64) <= s->cursor.chunk_len)
        bpf_probe_read_kernel(&choice->sample, sizeof(u64), chunk_of(s) + at_most(at, CHUNK));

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

__noinline u64 claim_sealed(struct hook_scratch *s, struct tracked_process *p, u64 record_size,
                            u64 body)
{
    if (!s || !p || !p->tls.seals)
        return 0;
    struct record_choice *choice = SCRATCH_LOCAL(s, struct record_choice);
    choice->rank = 0;
    /* In TLS 1.2, AES-GCM puts a part of its nonce before the ciphertext. */
    choose_first_record(s, p, record_size - TLS_TAG, body + record_size - TLS_TAG);
    choose_first_record(s, p, record_size - TLS12_OVERHEAD, body + record_size - TLS_TAG);
    u64 key = choice->key;
    if (!choice->rank || bpf_map_delete_elem(&first_records, &key))
        return 0;
    return choice->session;
}
