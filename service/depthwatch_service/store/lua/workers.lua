#!lua flags=allow-oom
-- Note that a worker lives or leaves, and return the names of those that live.

if args.alive then redis.call('ZADD', HOME, NOW_MS + args.for_ms, args.alive) end
if args.leaving then redis.call('ZREM', HOME, args.leaving) end
redis.call('ZREMRANGEBYSCORE', HOME, '-inf', NOW_MS)
return redis.call('ZRANGE', HOME, 0, -1)
