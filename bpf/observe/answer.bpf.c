/* See answer.h. */
#include "observe/answer.h"

static long digest_word(u32 index, struct loop_context *loop)
{
    struct hook_scratch *s = loop->s;
    u64 *digest = SCRATCH_LOCAL(s, u64);
    u64 word = *(const u64 *)(s->data + at_most(index, CHUNK / 8) * 8);
    *digest = mix(mix(*digest, word), shared.answer_key);
    return LOOP_ON;
}

__noinline u64 digest_answer(struct hook_scratch *s, u64 len)
{
    if (!s)
        return 0;
    struct loop_context loop = {.s = s};
    const u64 *sender = (const u64 *)s->event.write.channel.peer.address;
    u64 *digest = SCRATCH_LOCAL(s, u64);
    __builtin_memset(s->data + at_most(len, CHUNK), 0, 8);
    *digest = mix(mix(mix(shared.answer_key, sender[0]), sender[1]), len);
    bpf_loop((len + 7) / 8, digest_word, &loop, 0);
    return *digest;
}

__noinline int remember_answer(struct hook_scratch *s, u64 len)
{
    u64 key = digest_answer(s, len);
    bpf_map_update_elem(&answers, &key, &(u8){1}, BPF_ANY);
    return 0;
}

__noinline bool is_real_answer(struct hook_scratch *s, u64 len)
{
    if (!s || !shared.answer_key || bpf_current_task_under_cgroup(&watched_cgroup, 0) != 1)
        return true;
    u64 key = digest_answer(s, len);
    if (bpf_map_lookup_elem(&answers, &key))
        return true;
    if (has_overflowed(&answers))
        count_loss(LOSS_ANSWER_TABLE);
    return false;
}
