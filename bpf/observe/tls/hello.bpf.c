/*
 * Ties a library's session to its socket by the random bytes of the hello.
 *
 * An event loop encrypts for many sessions before it writes to their sockets, so neither the order
 * nor the lengths of its records say whose they are. But a hello goes out in the clear, and the
 * library keeps its random bytes. Their place differs between versions, so it is searched for.
 */
#include "observe/tls/session.h"

/* After the message's type, length and version, and the word in which old libraries put a time. */
#define RANDOM_AT (TLS_HEADER + 6 + 8)

/* OpenSSL 3 and GnuTLS have the random bytes among the first words of the session. */
#define SESSION_WORDS 64
/* BoringSSL has them at the start of an object that one of the session's first words points to. */
#define POINTERS 12
#define POINTED_WORDS 16

/* By process and random bytes, until the socket is tied: the address of the session, or 0. */
MAP(hellos, LRU_HASH, 2048, u64, u64);

struct hello_search {
    u64 session;
    u64 hello;
    bool ambiguous;
};

SHARED_INLINE struct hello_search *search_of(struct hook_scratch *s)
{
    return SCRATCH_LOCAL(s, struct hello_search);
}

/* The key is passed by value, since Linux 6.1 wants it on the stack. */
SHARED_INLINE u64 *session_of_hello(u64 hello)
{
    return bpf_map_lookup_elem(&hellos, &hello);
}

SHARED_INLINE u64 user_word(u64 address, u64 index)
{
    u64 word = 0;
    bpf_probe_read_user(&word, sizeof(word), (const u64 *)address + index);
    return word;
}

SHARED_INLINE long try_word(struct loop_context *loop, u64 word)
{
    struct hello_search *search = search_of(loop->s);
    u64 hello = mix(loop->p->serial, word);
    if (word && session_of_hello(hello)) {
        search->ambiguous |= search->hello && search->hello != hello;
        search->hello = hello;
    }
    return LOOP_ON;
}

static long try_session_word(u32 index, struct loop_context *loop)
{
    return try_word(loop, user_word(search_of(loop->s)->session, index));
}

static long try_pointed_word(u32 index, struct loop_context *loop)
{
    u64 object = user_word(search_of(loop->s)->session, index / POINTED_WORDS);
    return object >> 16 ? try_word(loop, user_word(object, index % POINTED_WORDS)) : LOOP_ON;
}

__noinline int find_hello(struct hook_scratch *s, struct tracked_process *p, u64 session)
{
    struct tracked_stream *stream = s && p ? find_session(p, session) : NULL;
    if (!stream || stream->session.socket || stream->session.ended)
        return 0;
    struct loop_context loop = {.s = s, .p = p};
    struct hello_search *search = search_of(s);
    search->session = session;
    search->hello = 0;
    search->ambiguous = false;
    /*
     * Pointers first: BoringSSL's session is small, and the other search would run into the next.
     */
    bpf_loop(POINTERS * POINTED_WORDS, try_pointed_word, &loop, 0);
    if (!search->hello)
        bpf_loop(SESSION_WORDS, try_session_word, &loop, 0);

    /* A process that talks to itself sent both hellos, and both of its sessions have both. */
    u64 *entry = search->ambiguous ? NULL : session_of_hello(search->hello);
    stream->session.hello = entry ? search->hello : 0;
    if (entry)
        *entry = session;
    return 0;
}

__noinline bool note_hello(struct hook_scratch *s, struct tracked_process *p,
                           struct tracked_stream *stream)
{
    if (!s || !p || !stream || stream->socket.hello || stream->socket.session)
        return false;
    const u8 *bytes = chunk_of(s);
    u64 len = s->cursor.chunk_len;
    if (len < RANDOM_AT + sizeof(u64) || (!tls_is_hello(bytes, len, TLS_CLIENT_HELLO) &&
                                          !tls_is_hello(bytes, len, TLS_SERVER_HELLO)))
        return false;
    u64 hello = 0, no_session = 0;
    bpf_probe_read_kernel(&hello, sizeof(hello), bytes + RANDOM_AT);
    hello = mix(p->serial, hello);
    /* A relay in the same process sends the same hello again. The first socket keeps it. */
    if (bpf_map_update_elem(&hellos, &hello, &no_session, BPF_NOEXIST))
        return false;
    stream->socket.hello = hello;
    return true;
}

__noinline u64 claim_hello(struct tracked_process *p, struct tracked_stream *stream)
{
    if (!p || !stream)
        return 0;
    const u64 *found = session_of_hello(stream->socket.hello);
    u64 session = found ? *found : 0;
    const struct tracked_stream *plaintext = find_session(p, session);
    return plaintext && plaintext->session.hello == stream->socket.hello ? session : 0;
}

__noinline int forget_hello(u64 hello)
{
    return bpf_map_delete_elem(&hellos, &hello) == 0;
}
