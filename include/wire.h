/*
 * What both sensors know about the bytes on a connection. Most of it is about TLS: where records
 * begin, which of them hold application data, and which plaintext a record could carry.
 */
#pragma once

#include "types.h"

#define DNS_PORT 53

#define TLS_HEADER 5
#define TLS_RECORD_CHANGE_CIPHER 0x14
#define TLS_RECORD_HANDSHAKE 0x16
#define TLS_RECORD_DATA 0x17
#define TLS_VERSION_MAJOR 3
#define TLS_CLIENT_HELLO 1
#define TLS_SERVER_HELLO 2
#define TLS_PLAINTEXT_MAX (16 << 10)
#define TLS_RECORD_MAX (TLS_PLAINTEXT_MAX + 2048)
/* Go starts a connection with records of one packet each. */
#define TLS_SMALLEST_FULL_RECORD 1024
/* What AES-GCM adds to a record's plaintext. */
#define TLS_TAG 16
#define TLS13_OVERHEAD 17
#define TLS12_OVERHEAD 24
/*
 * A library can encrypt for one session and then turn to another before it writes. The first
 * session's plaintext is then parked, and waits this many nanoseconds for a record of its length.
 */
#define TLS_PARKED_FOR 1000000000ULL

/* The sizes of TLS 1.3's handshake messages, which travel in records that look like data. */
#define TLS13_FINISHED_SHA256 36
#define TLS13_FINISHED_SHA384 52
#define TLS13_NO_CERTIFICATE 8
#define TLS13_JAVA_PADDING 16
/* TLS 1.2's Finished record is no longer than this, and a hello that offers TLS 1.3 is longer. */
#define TLS12_FINISHED_MAX 96
/* This many unread bytes are data. Two alerts, or an alert and a key update, are fewer. */
#define TLS_UNREAD_MIN 8

/* Follows the records that are written to a socket, however the writes cut them. */
struct tls_records {
    u64 next;   /* the stream offset of the next byte of a header */
    u64 header; /* the bytes of the current header so far, the latest lowest */
    u32 unread; /* bytes of application data whose plaintext was not seen */
    u8 header_len;
    u8 until_finished; /* TLS 1.3: the Finished message is due in this many records, or 0 */
    u8 padding;        /* what the library adds to each record's plaintext */
    bool following;    /* the stream is a sequence of records, and next is valid */
    bool had_hello;    /* a ClientHello went by, so bytes that are no record count as unread */
    bool after_hello;  /* no encrypted record has followed the hello yet */
    bool reported;     /* EVENT_OPAQUE has been given for this socket */
};

enum tls_content {
    TLS_CONTENT_NONE,      /* the header is not whole yet, or the record is not of the data type */
    TLS_CONTENT_HANDSHAKE, /* TLS 1.3: most likely a certificate, but perhaps early data */
    TLS_CONTENT_FINISHED,  /* TLS 1.3: this record and all before it were the handshake */
    TLS_CONTENT_DATA,      /* application data. In TLS 1.3, alerts and key updates look the same */
};

SHARED_INLINE bool tls_is_header(u8 type, u8 major, u8 minor, u32 size)
{
    return type >= TLS_RECORD_CHANGE_CIPHER && type <= TLS_RECORD_DATA &&
           major == TLS_VERSION_MAJOR && minor <= 3 && size <= TLS_RECORD_MAX;
}

/* The size that a record's header gives. It does not count the header. */
SHARED_INLINE u32 tls_size_in_header(const u8 *header)
{
    return header[3] << 8 | header[4];
}

/* type is TLS_CLIENT_HELLO or TLS_SERVER_HELLO. */
SHARED_INLINE bool tls_is_hello(const u8 *bytes, u64 len, u8 type)
{
    return len > TLS_HEADER && bytes[0] == TLS_RECORD_HANDSHAKE && bytes[1] == TLS_VERSION_MAJOR &&
           bytes[TLS_HEADER] == type;
}

SHARED_INLINE bool tls_is_client_hello(const void *bytes, u64 len)
{
    return tls_is_hello(bytes, len, TLS_CLIENT_HELLO);
}

/* Whether a write that starts with a record of this type can hold encrypted records. */
SHARED_INLINE bool tls_starts_encrypted_records(u8 type)
{
    return type == TLS_RECORD_DATA || type == TLS_RECORD_CHANGE_CIPHER;
}

/* Whether a record is exactly as long as this plaintext is once AES-GCM has encrypted it. */
SHARED_INLINE bool tls_record_fits_plaintext(u64 record_size, u64 plaintext_len)
{
    u64 overhead = record_size - plaintext_len;
    return overhead == TLS13_OVERHEAD || overhead == TLS12_OVERHEAD;
}

/* Whether a write to a socket is long enough to carry the first record of this plaintext. */
SHARED_INLINE bool tls_write_may_carry(u64 write_len, u64 plaintext_len)
{
    return write_len >= plaintext_len || write_len >= TLS_SMALLEST_FULL_RECORD;
}

SHARED_INLINE bool tls_parking_expired(u64 parked_at, u64 now)
{
    return parked_at + TLS_PARKED_FOR < now;
}

/* Call it with the start of each write. Records may begin after other bytes, as in a tunnel. */
SHARED_INLINE void tls_records_begin(struct tls_records *records, const u8 *bytes, u64 len,
                                     u64 offset)
{
    records->following &= records->next >= offset;
    if (records->following || len <= TLS_HEADER ||
        !tls_is_header(bytes[0], bytes[1], bytes[2], tls_size_in_header(bytes)))
        return;
    records->next = offset;
    records->header_len = 0;
    records->following = true;
    records->after_hello = tls_is_client_hello(bytes, len);
    records->had_hello |= records->after_hello;
}

/* Whether len bytes at this stream offset hold the next byte for tls_records_take(). */
SHARED_INLINE bool tls_records_need_byte(const struct tls_records *records, u64 offset, u64 len)
{
    return records->following && records->next - offset < len;
}

/* The size of the record whose header was completed last. */
SHARED_INLINE u32 tls_record_size(const struct tls_records *records)
{
    return records->header & 0xffff;
}

/*
 * A TLS 1.3 client's first encrypted record belongs to the handshake. Finished comes alone, after
 * an empty certificate, or after a certificate and its proof. Some libraries put them all in one
 * record, so a later record counts as data unless it has the size of Finished.
 */
SHARED_INLINE enum tls_content tls_classify_encrypted(struct tls_records *records)
{
    u32 len = tls_record_size(records) - TLS13_OVERHEAD;
    bool first = records->after_hello;
    bool due = first || records->until_finished == 1;
    bool padded = len == TLS13_FINISHED_SHA384 + TLS13_JAVA_PADDING;
    records->after_hello = false;
    records->until_finished -= records->until_finished != 0;

    if (due && (len == TLS13_FINISHED_SHA256 || len == TLS13_FINISHED_SHA384 || padded)) {
        records->padding = padded ? TLS13_JAVA_PADDING : 0;
        records->unread = 0;
        return TLS_CONTENT_FINISHED;
    }
    if (!first)
        return TLS_CONTENT_DATA;
    records->until_finished = len <= TLS13_NO_CERTIFICATE + TLS13_JAVA_PADDING ? 1 : 2;
    return TLS_CONTENT_HANDSHAKE;
}

/* Takes the stream's byte at records->next. */
SHARED_INLINE enum tls_content tls_records_take(struct tls_records *records, u8 byte)
{
    u64 header = records->header = records->header << 8 | byte;
    records->next++;
    if (++records->header_len < TLS_HEADER)
        return TLS_CONTENT_NONE;

    u8 type = header >> 32;
    u32 size = tls_record_size(records);
    records->header_len = 0;
    records->next += size;
    records->following = tls_is_header(type, header >> 24, header >> 16, size);
    if (!records->following && records->had_hello)
        records->unread = TLS_UNREAD_MIN;
    if (type == TLS_RECORD_HANDSHAKE && size <= TLS12_FINISHED_MAX)
        records->after_hello = false;
    if (!records->following || type != TLS_RECORD_DATA)
        return TLS_CONTENT_NONE;
    return tls_classify_encrypted(records);
}

/* Call it after TLS_CONTENT_DATA, if the sensor did not see that record's plaintext. */
SHARED_INLINE void tls_records_count_unread(struct tls_records *records)
{
    u32 overhead = TLS13_OVERHEAD + records->padding;
    if (tls_record_size(records) > overhead && records->unread < TLS_UNREAD_MIN)
        records->unread += tls_record_size(records) - overhead;
}

/* Call it after a write's records. Returns true once: that event should have EVENT_OPAQUE. */
SHARED_INLINE bool tls_records_turn_opaque(struct tls_records *records)
{
    if (records->reported || records->unread < TLS_UNREAD_MIN)
        return false;
    return records->reported = true;
}

#ifndef __bpf__
/* Follows bytes of a socket that has no known session. BPF takes these steps in a bpf_loop(). */
SHARED_INLINE void tls_records_follow_unread(struct tls_records *records, const u8 *bytes, u64 len,
                                             u64 offset)
{
    while (tls_records_need_byte(records, offset, len)) {
        if (tls_records_take(records, bytes[records->next - offset]) == TLS_CONTENT_DATA)
            tls_records_count_unread(records);
    }
}
#endif
