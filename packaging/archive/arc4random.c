/* Debian's libevent calls these two, which glibc has only from 2.36. */
#include <sodium.h>
#include <stdlib.h>

uint32_t arc4random(void)
{
    return randombytes_random();
}

void arc4random_buf(void *buf, size_t size)
{
    randombytes_buf(buf, size);
}
