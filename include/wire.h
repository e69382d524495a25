/* What both sensors know of the bytes on a connection, to tell which of them to report. */
#pragma once

#include "types.h"

#define DNS_PORT 53

#define TLS_HEADER 5
#define TLS_RECORD_CHANGE_CIPHER 0x14
#define TLS_RECORD_HANDSHAKE 0x16
#define TLS_RECORD_DATA 0x17
#define TLS_PLAINTEXT_MAX (16 << 10)
#define TLS_RECORD_MAX (TLS_PLAINTEXT_MAX + 2048)
/* Go starts a connection with records of one packet each. */
#define TLS_SMALLEST_FULL_RECORD 1024
/* What AES-GCM adds to a record's plaintext. */
#define TLS_TAG 16
#define TLS13_OVERHEAD 17
#define TLS12_OVERHEAD 24
/* How long plaintext that its library holds back waits for its record, in nanoseconds. */
#define TLS_PARKED_FOR 1000000000ULL

/* The sizes of TLS 1.3's handshake messages, which travel in records that look like data. */
#define TLS13_FINISHED_SHA256 36
#define TLS13_FINISHED_SHA384 52
#define TLS13_NO_CERTIFICATE 8
#define TLS13_JAVA_PADDING 16
/* TLS 1.2's Finished record is no longer than this, and a hello that offers TLS 1.3 is longer. */
#define TLS12_FINISHED_MAX 96
/* More than two alerts, or one alert and one key update, hold. */
#define TLS_UNREAD_MIN 8

/* Follows the records that are written to a socket, however the writes cut them. */
struct tls_records {
    u64 next;   /* the stream offset of the next byte of a header */
    u64 header; /* the bytes of it so far */
    u32 unread; /* bytes of application data whose plaintext was not seen */
    u8 header_len;
    u8 until_finished; /* TLS 1.3: the Finished message is due in this many records, or 0 */
    u8 padding;
    bool following;
    bool had_hello;   /* so whatever is not a record is unread too */
    bool after_hello; /* and before the first encrypted record */
    bool told;        /* that data was unread */
};

enum tls_content {
    TLS_CONTENT_NONE,      /* the header is not whole yet, or the record is not of the data type */
    TLS_CONTENT_HANDSHAKE, /* TLS 1.3: most likely a certificate, but perhaps early data */
    TLS_CONTENT_FINISHED,  /* TLS 1.3: it and all before it were the handshake */
    TLS_CONTENT_DATA,      /* or an alert or a key update, in TLS 1.3 */
};

SHARED_INLINE bool tls_is_header(u8 type, u8 major, u8 minor, u32 size)
{
    return type >= TLS_RECORD_CHANGE_CIPHER && type <= TLS_RECORD_DATA && major == 3 &&
           minor <= 3 && size <= TLS_RECORD_MAX;
}

/* Call it with the start of each write. Records may begin after other bytes, as in a tunnel. */
SHARED_INLINE void tls_records_begin(struct tls_records *records, const u8 *bytes, u64 len,
                                     u64 offset)
{
    records->following &= records->next >= offset;
    if (records->following || len <= TLS_HEADER ||
        !tls_is_header(bytes[0], bytes[1], bytes[2], bytes[3] << 8 | bytes[4]))
        return;
    records->next = offset;
    records->header_len = 0;
    records->following = true;
    records->after_hello = bytes[0] == TLS_RECORD_HANDSHAKE && bytes[TLS_HEADER] == 1;
    records->had_hello |= records->after_hello;
}

/* Of the record whose header was completed last. */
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

/* The last record was TLS_CONTENT_DATA, and its plaintext was not seen. */
SHARED_INLINE void tls_records_count_unread(struct tls_records *records)
{
    u32 overhead = TLS13_OVERHEAD + records->padding;
    if (tls_record_size(records) > overhead && records->unread < TLS_UNREAD_MIN)
        records->unread += tls_record_size(records) - overhead;
}

/* Call it after a write's records. True once: the event should then have EVENT_OPAQUE. */
SHARED_INLINE bool tls_records_turn_opaque(struct tls_records *records)
{
    if (records->told || records->unread < TLS_UNREAD_MIN)
        return false;
    return records->told = true;
}
