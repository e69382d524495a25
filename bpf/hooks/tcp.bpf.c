/*
 * The tracepoint on TCP's states. A local server can answer before its client's connect() has
 * returned, so both ends of a local connection are noted here, during the handshake.
 */
#include "observe/process.h"
#include "observe/socket.h"

SEC("raw_tp/inet_sock_set_state")
int on_tcp_state(u64 *args)
{
    u64 sock = args[0];
    int from = args[1], to = args[2];
    /* Only the first step runs in the client's task, so its cgroup is kept for the last. */
    if (to == TCP_SYN_SENT && current_process()) {
        u64 cgroup = bpf_get_current_cgroup_id();
        bpf_map_update_elem(&connecting, &sock, &cgroup, BPF_ANY);
    }
    if (from == TCP_SYN_RECV && to == TCP_ESTABLISHED)
        note_connection(sock, 0);
    u64 *cgroup = from == TCP_SYN_SENT ? bpf_map_lookup_elem(&connecting, &sock) : NULL;
    if (!cgroup)
        return 0;
    if (to == TCP_ESTABLISHED)
        note_connection(sock, *cgroup);
    bpf_map_delete_elem(&connecting, &sock);
    return 0;
}
