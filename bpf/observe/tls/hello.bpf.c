/*
 * Ties a library's session to its socket by the random bytes of the hello.
 *
 * An event loop encrypts for many sessions before it writes to their sockets, so neither the order
 * nor the lengths of its records say whose they are. But a hello goes out in the clear, and the
 * library keeps its random bytes. Their place differs between versions, so it is searched for.
 */
#include "observe/tls/session.h"

#define CLIENT_HELLO 1
#define SERVER_HELLO 2
/* After the message's type, length and version, and the word in which old libraries put a time. */
#define RANDOM_AT (TLS_HEADER + 6 + 8)

/* OpenSSL 3 and GnuTLS have the random bytes among the first words of the session. */
#define SESSION_WORDS 64
/* BoringSSL has them at the start of an object that one of the session's first words points to. */
#define POINTERS 12
#define POINTED_WORDS 16

/* By process and random bytes, until the socket is tied: the address of the session, or 0. */
MAP(hellos, LRU_HASH, 2048, u64, u64);

/* It lies in w->slack. */
struct hello_search {
    struct probed_call call;
    u64 session;
    u64 hello;
    bool ambiguous;
};

SHARED_INLINE struct hello_search *search_of(struct work *w)
{
    return (void *)w->slack;
}

/* Linux 6.1 wants the key on the stack. */
SHARED_INLINE u64 *owner_of(u64 hello)
{
    return bpf_map_lookup_elem(&hellos, &hello);
}

SHARED_INLINE u64 user_word(u64 address, u64 index)
{
    u64 word = 0;
    bpf_probe_read_user(&word, sizeof(word), (const u64 *)address + index);
    return word;
}

SHARED_INLINE long try_word(struct loop *loop, u64 word)
{
    struct hello_search *search = search_of(loop->w);
    u64 hello = mix(loop->p->serial, word);
    if (word && owner_of(hello)) {
        search->ambiguous |= search->hello && search->hello != hello;
        search->hello = hello;
    }
    return LOOP_ON;
}

static long try_session_word(u32 index, struct loop *loop)
{
    return try_word(loop, user_word(search_of(loop->w)->session, index));
}

static long try_pointed_word(u32 index, struct loop *loop)
{
    u64 object = user_word(search_of(loop->w)->session, index / POINTED_WORDS);
    return object >> 16 ? try_word(loop, user_word(object, index % POINTED_WORDS)) : LOOP_ON;
}

/* Looks in a session that has no socket yet for a hello that its process has sent. */
__noinline int find_hello(struct work *w, struct process *p, u64 session)
{
    struct stream *stream = w && p ? find_session(p, session) : NULL;
    if (!stream || stream->session.socket || stream->session.ended)
        return false;
    struct loop loop = {.w = w, .p = p};
    struct hello_search *search = search_of(w);
    search->session = session;
    search->hello = 0;
    search->ambiguous = false;
    /* This comes first: BoringSSL's session is so small that its neighbours would be searched. */
    bpf_loop(POINTERS * POINTED_WORDS, try_pointed_word, &loop, 0);
    if (!search->hello)
        bpf_loop(SESSION_WORDS, try_session_word, &loop, 0);

    /* A process that talks to itself sent both hellos, and both of its sessions have both. */
    u64 *owner = search->ambiguous ? NULL : owner_of(search->hello);
    stream->session.hello = owner ? search->hello : 0;
    if (owner)
        *owner = session;
    return owner != NULL;
}

/* Call it with the first chunk of a write. Returns whether that is the socket's hello. */
__noinline int note_hello(struct work *w, struct process *p, struct stream *stream)
{
    if (!w || !p || !stream || stream->socket.hello || stream->socket.session)
        return false;
    const u8 *bytes = chunk_of(w);
    if (w->len < RANDOM_AT + sizeof(u64) || bytes[0] != TLS_RECORD_HANDSHAKE || bytes[1] != 3 ||
        (bytes[TLS_HEADER] != CLIENT_HELLO && bytes[TLS_HEADER] != SERVER_HELLO))
        return false;
    u64 hello = 0, no_session = 0;
    bpf_probe_read_kernel(&hello, sizeof(hello), bytes + RANDOM_AT);
    hello = mix(p->serial, hello);
    /* A relay in the same process sends it a second time. */
    if (bpf_map_update_elem(&hellos, &hello, &no_session, BPF_NOEXIST))
        return false;
    stream->socket.hello = hello;
    return true;
}

/* Finds the session that has the socket's hello. */
__noinline int claim_hello(struct work *w, struct process *p, struct stream *stream)
{
    if (!w || !p || !stream)
        return false;
    const u64 *owner = owner_of(stream->socket.hello);
    w->session = owner ? *owner : 0;
    const struct stream *plaintext = find_session(p, w->session);
    return plaintext && plaintext->session.hello == stream->socket.hello;
}

__noinline int forget_hello(u64 hello)
{
    return bpf_map_delete_elem(&hellos, &hello) == 0;
}
