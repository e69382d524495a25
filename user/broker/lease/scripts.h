/*
 * What a shared store runs, in Lua. Each script is one step that no other broker can come between.
 * Times are in milliseconds. These are the keys:
 *
 *   credtrace:lease:ID             a hash of "record" (JSON), "serial", "ends" and "revoked", and
 *                                  of "requests:GRANT" and "tokens:GRANT"
 *   credtrace:window:SERIAL:GRANT  a list of when the latest requests began, by the store's clock
 *   credtrace:slots:SERIAL:GRANT   a hash of the requests in progress, by the epoch of a broker
 *   credtrace:broker:EPOCH         it expires when that broker dies, which frees its slots
 *   credtrace:leases               a set of ids, sorted by expiry, for the metrics
 *   credtrace:authorities          a set of CAs, sorted by when their broker was last there
 */
#pragma once

#define LEASE_KEY "credtrace:lease:"
#define LEASES_KEY "credtrace:leases"

/* clang-format off */

/* Takes id, record, serial, now, expiry, time to keep, CA. Gives the CAs, or nil. */
static const char add_script[] =
    "local id, record, serial, now, ends, keep, authority = unpack(ARGV)\n"
    "if tonumber(redis.call('HGET', KEYS[1], 'ends') or 0) > tonumber(now) then return false end\n"
    "redis.call('DEL', KEYS[1])\n"
    "redis.call('HSET', KEYS[1], 'record', record, 'serial', serial, 'ends', ends)\n"
    "redis.call('PEXPIRE', KEYS[1], keep)\n"
    "redis.call('ZADD', 'credtrace:leases', ends, id)\n"
    "redis.call('ZADD', 'credtrace:authorities', now, authority)\n"
    "return table.concat(redis.call('ZRANGE', 'credtrace:authorities', 0, -1))\n";

/* Gives the record, and when it was revoked. */
static const char find_script[] =
    "return redis.call('HMGET', KEYS[1], 'record', 'revoked')\n";

/* Takes id, now, time to keep. Gives what find_script does. */
static const char revoke_script[] =
    "local id, now, keep = unpack(ARGV)\n"
    "if redis.call('EXISTS', KEYS[1]) == 1 and redis.call('HSETNX', KEYS[1], 'revoked', now) == 1 then\n"
    "  redis.call('HSET', KEYS[1], 'ends', 0)\n"
    "  redis.call('PEXPIRE', KEYS[1], keep)\n"
    "  redis.call('ZREM', 'credtrace:leases', id)\n"
    "end\n"
    "return redis.call('HMGET', KEYS[1], 'record', 'revoked')\n";

/*
 * Takes serial, epoch, whether a slot is needed, and for each grant its key and its four limits. Gives
 * {} once the request is counted, {0} if the lease is gone, or {number of the grant, enum
 * quota_limit, detail}. quota_check() makes the same decision for a local store.
 */
static const char claim_script[] =
    "local serial, epoch, needs_slot = ARGV[1], ARGV[2], ARGV[3] == '1'\n"
    "local state = redis.call('HMGET', KEYS[1], 'serial', 'revoked')\n"
    "if state[1] ~= serial or state[2] then return {0} end\n"
    "local clock = redis.call('TIME')\n"
    "local now = clock[1] * 1000 + math.floor(clock[2] / 1000)\n"
    "local function used(field) return tonumber(redis.call('HGET', KEYS[1], field) or 0) end\n"
    "local function in_progress(slots)\n"
    "  local total, held = 0, redis.call('HGETALL', slots)\n"
    "  for i = 1, #held, 2 do\n"
    "    if held[i] == epoch or redis.call('EXISTS', 'credtrace:broker:' .. held[i]) == 1 then\n"
    "      total = total + held[i + 1]\n"
    "    end\n"
    "  end\n"
    "  return total\n"
    "end\n"
    "local grants = {}\n"
    "for at = 4, #ARGV, 5 do\n"
    "  local name = serial .. ':' .. ARGV[at]\n"
    "  grants[#grants + 1] = {key = ARGV[at], requests = tonumber(ARGV[at + 1]),\n"
    "    within = tonumber(ARGV[at + 2]), concurrent = needs_slot and tonumber(ARGV[at + 3]) or 0,\n"
    "    tokens = tonumber(ARGV[at + 4]), window = 'credtrace:window:' .. name,\n"
    "    slots = 'credtrace:slots:' .. name}\n"
    "end\n"
    "for number, grant in ipairs(grants) do\n"
    "  local tokens = used('tokens:' .. grant.key)\n"
    "  if grant.tokens > 0 and tokens > grant.tokens then return {number, 1, tokens} end\n"
    "  if grant.within > 0 then\n"
    "    local oldest = redis.call('LINDEX', grant.window, -grant.requests)\n"
    "    local wait = oldest and oldest + grant.within - now or 0\n"
    "    if wait > 0 then return {number, 2, wait} end\n"
    "  elseif grant.requests > 0 and used('requests:' .. grant.key) >= grant.requests then\n"
    "    return {number, 2, 0}\n"
    "  end\n"
    "  if grant.concurrent > 0 and in_progress(grant.slots) >= grant.concurrent then\n"
    "    return {number, 3, 0}\n"
    "  end\n"
    "end\n"
    "for _, grant in ipairs(grants) do\n"
    "  if grant.within > 0 then\n"
    "    redis.call('RPUSH', grant.window, now)\n"
    "    redis.call('LTRIM', grant.window, -grant.requests, -1)\n"
    "    redis.call('PEXPIRE', grant.window, grant.within)\n"
    "  elseif grant.requests > 0 then\n"
    "    redis.call('HINCRBY', KEYS[1], 'requests:' .. grant.key, 1)\n"
    "  end\n"
    "  if grant.concurrent > 0 then\n"
    "    redis.call('SET', 'credtrace:broker:' .. epoch, '', 'PX', 5000)\n"
    "    redis.call('HINCRBY', grant.slots, epoch, 1)\n"
    "    redis.call('PEXPIRE', grant.slots, redis.call('PTTL', KEYS[1]))\n"
    "  end\n"
    "end\n"
    "return {}\n";

/* Its key is the grant's slots. Takes the epoch. */
static const char give_back_script[] =
    "if redis.call('HINCRBY', KEYS[1], ARGV[1], -1) <= 0 then redis.call('HDEL', KEYS[1], ARGV[1]) end\n";

/* Takes serial, grant, tokens. */
static const char spend_script[] =
    "if redis.call('HGET', KEYS[1], 'serial') == ARGV[1] then\n"
    "  redis.call('HINCRBY', KEYS[1], 'tokens:' .. ARGV[2], ARGV[3])\n"
    "end\n";

/*
 * Its key is the set of leases. Takes epoch, now, CA, and the id and serial of each busy lease.
 * Gives the count of leases, and then the id and serial of each of those that is gone.
 */
static const char poll_script[] =
    "local now, day = ARGV[2], 24 * 3600 * 1000\n"
    "redis.call('SET', 'credtrace:broker:' .. ARGV[1], '', 'PX', 5000)\n"
    "redis.call('ZADD', 'credtrace:authorities', now, ARGV[3])\n"
    "redis.call('ZREMRANGEBYSCORE', 'credtrace:authorities', 0, now - day)\n"
    "redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)\n"
    "local answer = {redis.call('ZCARD', KEYS[1])}\n"
    "for at = 4, #ARGV, 2 do\n"
    "  local state = redis.call('HMGET', 'credtrace:lease:' .. ARGV[at], 'serial', 'revoked')\n"
    "  if state[1] ~= ARGV[at + 1] or state[2] then\n"
    "    answer[#answer + 1] = ARGV[at]\n"
    "    answer[#answer + 1] = ARGV[at + 1]\n"
    "  end\n"
    "end\n"
    "return answer\n";

/* clang-format on */
