/*
 * The tracepoint on TCP's states. A local server can answer before its client's connect() has
 * returned, so both ends of a local connection are noted here, during the handshake.
 */
#include "observe/process.h"
#include "observe/socket.h"

#include <bpf/bpf_tracing.h>

SEC("tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, const struct sock *sock, int from, int to)
{
    /* Only the first step runs in the client's task, so its cgroup is kept for the last. */
    u64 key = (u64)sock;
    if (to == TCP_SYN_SENT && current_process()) {
        u64 cgroup = bpf_get_current_cgroup_id();
        bpf_map_update_elem(&connecting, &key, &cgroup, BPF_ANY);
    }
    if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
        note_connection(address_of(sock), 0);
    u64 *cgroup = from == TCP_SYN_SENT ? bpf_map_lookup_elem(&connecting, &key) : NULL;
    if (!cgroup)
        return 0;
    if (to == TCP_ESTABLISHED)
        note_connection(address_of(sock), *cgroup);
    bpf_map_delete_elem(&connecting, &key);
    return 0;
}
