#!lua flags=allow-oom
-- Take, renew or (with args.for_ms = 0) give up the lease on a webhook receiver, and return its cursor.
-- The lease is a field, not an expiring key, so a full Redis still grants it.

redis.call('HSETNX', HOME, 'cursor', args.first_cursor)
local lease = redis.call('HMGET', HOME, 'holder', 'until_ms', 'cursor')
if lease[1] ~= args.holder and tonumber(lease[2] or 0) > NOW_MS then return false end
redis.call('HSET', HOME, 'holder', args.holder, 'until_ms', NOW_MS + args.for_ms)
return lease[3]
