/*
 * The uprobes on libraries: getenv(), and the functions that are handed TLS plaintext.
 *
 * There are no return probes. They crash Go, programs that switch stacks, and on some kernels
 * programs under a seccomp filter. A probe on a library would do that to unwatched programs too.
 */
#include "hooks/arch.h"
#include "observe/getenv.h"
#include "observe/process.h"
#include "observe/tls/tls.h"
#include "probes.h"

#define C_ARGS_MAX 13

struct raw_function_call {
    u64 args[C_ARGS_MAX];
};

SEC("image/uprobe")
int on_getenv(struct pt_regs *regs)
{
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s = p ? scratch_acquire() : NULL;
    if (s)
        observe_getenv(s, p, C_ARG0(regs));
    return 0;
}

SHARED_INLINE enum operation_type decode_tls_write(struct operation *op, u64 session, u64 bytes,
                                                   u64 length)
{
    op->session = session;
    op->buffers = (struct user_buffers){bytes, length, BUFFER_SINGLE};
    return OP_TLS_WRITE;
}

/* (ctx, out, out_len, max_out_len, nonce, nonce_len, in, in_len, ad, ad_len) */
SHARED_INLINE struct seal_call decode_seal(const u64 *args)
{
    return (struct seal_call){.key = args[0],
                              .out = args[1],
                              .nonce = args[4],
                              .in = args[6],
                              .in_len = args[7],
                              .associated = args[8],
                              .associated_len = args[9]};
}

/* (ctx, out, tag, tag_len, max_tag_len, nonce, nonce_len, in, in_len, extra, len, ad, ad_len) */
SHARED_INLINE struct seal_call decode_seal_scatter(const u64 *args)
{
    return (struct seal_call){.key = args[0],
                              .out = args[1],
                              .nonce = args[5],
                              .in = args[7],
                              .in_len = args[8],
                              .extra = args[9],
                              .extra_len = args[10],
                              .associated = args[11],
                              .associated_len = args[12]};
}

/*
 * (key, nonce, aad, aad_len, in_out, len). If the function has a large result, Rust passes its
 * address before these. The fourth argument is then a pointer, and too large to be aad_len.
 */
SHARED_INLINE struct seal_call decode_ring_seal(const u64 *args)
{
    if (args[3] > TLS12_ASSOCIATED)
        args++;
    return (struct seal_call){.key = args[0],
                              .nonce = args[1],
                              .associated = args[2],
                              .associated_len = args[3],
                              .in = args[4],
                              .out = args[4],
                              .in_len = args[5]};
}

SHARED_INLINE enum operation_type decode_c_call(struct operation *op, enum probe_type type,
                                                const u64 *args)
{
    switch (type) {
    case PROBE_WRITE:
        return decode_tls_write(op, args[0], args[1], args[2]);
    case PROBE_WRITE_INT:
        return decode_tls_write(op, args[0], args[1], (s32)args[2]);
    case PROBE_FREE:
        op->session = args[0];
        return OP_TLS_FREE;
    case PROBE_SEAL:
        op->seal = decode_seal(args);
        return OP_SEAL;
    case PROBE_SEAL_SCATTER:
        op->seal = decode_seal_scatter(args);
        return OP_SEAL;
    default:
        op->seal = decode_ring_seal(args);
        return OP_SEAL;
    }
}

/* The probe's cookie says which arguments the function takes. */
SHARED_INLINE enum operation_type decode_probe(struct hook_scratch *s, struct pt_regs *regs)
{
    enum probe_type type = bpf_get_attach_cookie(regs);
    operation_begin(&s->op);
    s->op.stack_pointer = STACK_POINTER(regs);
    s->op.goroutine = GOROUTINE(regs);
    if (type == PROBE_WRITE_GO) {
        s->op.flags = OP_FROM_GO;
        return decode_tls_write(&s->op, GO_ARG0(regs), GO_ARG1(regs), GO_ARG2(regs));
    }
    u64 *args = SCRATCH_AREA(s->raw, struct raw_function_call)->args;
    c_args(regs, args, C_ARGS_MAX);
    return decode_c_call(&s->op, type, args);
}

SEC("image/uprobe")
int on_tls_write(struct pt_regs *regs)
{
    struct tracked_process *p = current_process();
    _released_ struct hook_scratch *s = p ? scratch_acquire() : NULL;
    if (!s)
        return 0;

    s->op.type = decode_probe(s, regs);
    if (s->op.type == OP_TLS_WRITE)
        observe_tls_write(s, p);
    else if (s->op.type == OP_TLS_FREE)
        observe_tls_free(s, p);
    else
        observe_seal(s, p);
    return 0;
}
