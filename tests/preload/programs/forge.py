"""forge.py HOW: writes to the collector's socket as a watched process that means harm."""
import os
import random
import socket
import struct
import sys

# The start of struct preload_message, and its size: see user/preload/protocol.h.
HEAD = struct.Struct("=Q8xHHIIIiIQQQ")
DESCRIPTOR = struct.Struct("=QIIQQ16sH6x16sH6xIIII")
MESSAGE_TYPES = 24
MESSAGE_WRITE = 11
CHANNEL_OUTPUT = 7

control_path = os.environ["CREDTRACE_PRELOAD"]
with open(control_path, "rb") as file:
    control = file.read()
token = int.from_bytes(control[:8], sys.byteorder)
sender = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
sender.connect(os.path.dirname(control_path) + "/msg0")
chance = random.Random(1)


def number(bits):
    return chance.choice([0, 0, 0, 1, 53, 4096, 2**(bits - 1) - 1, chance.getrandbits(bits - 1)])


def plausible():
    """A message of which enough is right that it often gets past the decoder."""
    texts = [b"", b"/proc/1/task/", b"/proc/9999999/environ", b"/x/.netrc", b"\xff\x1b[m",
             b"." * 300]
    text = b"".join(chance.choice(texts) + b"\0" for _ in range(chance.randrange(3)))
    data = chance.choice([b"", b"", b"\x16\x03\x01\xff\xff\x01", b"GET / HTTP/1.1\r\n",
                          chance.randbytes(64)])
    head = HEAD.pack(token, chance.randrange(MESSAGE_TYPES), chance.choice([0, 0, 0, 1, 2, 4]),
                     len(text), os.getpid(), number(32), chance.choice([0, 0, 1, 2**30]),
                     number(8), number(64), number(64) | 127, number(4))
    loopback = socket.inet_pton(socket.AF_INET6, "::1")
    return head + DESCRIPTOR.pack(number(4), 0, 0, number(64), number(64), loopback, number(16),
                                  loopback, number(16), 0, number(32), chance.randrange(8),
                                  number(2)) + text + data


def nonsense():
    for size in (0, 1, 8, HEAD.size, 1000, 100000):
        sender.send(chance.randbytes(size))
    for _ in range(2000):
        socket.send_fds(sender, [plausible()], [0])
    os.truncate(control_path, 0)
    os.truncate(control_path, len(control))
    with open(control_path, "r+b") as file:
        file.write(control)


def impersonate():
    """Claims that process 1 printed the secret."""
    secret = os.environb[b"GITHUB_TOKEN"]
    sender.send(HEAD.pack(token, MESSAGE_WRITE, 0, 0, 1, 0, 0, 0, 0, len(secret), 0)
                + DESCRIPTOR.pack(1, 0, 0, 0, 0, b"", 0, b"", 0, 0, 0, CHANNEL_OUTPUT, 0) + secret)
    print(os.getpid())


{"nonsense": nonsense, "impersonate": impersonate}[sys.argv[1]]()
