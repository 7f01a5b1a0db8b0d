#!lua flags=allow-oom
-- Record the outcome of an attempt and the receiver's progress, if the lease is still the caller's.

local KEPT_ATTEMPTS = 50

if redis.call('HGET', HOME, 'holder') ~= args.holder then return 0 end
if args.cursor then redis.call('HSET', HOME, 'cursor', args.cursor) end
if args.attempt then
  count(args.outcome, 1)
  redis.call('LPUSH', HOME .. ':attempts', args.attempt)
  redis.call('LTRIM', HOME .. ':attempts', 0, KEPT_ATTEMPTS - 1)
end
return 1
