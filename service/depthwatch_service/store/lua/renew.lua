#!lua flags=allow-oom
-- Keep a long turn from being taken over, if it is still this consumer's.

local key = HOME .. ':' .. args.queue
if not redis.call('XPENDING', key, GROUP, args.entry, args.entry, 1, args.consumer)[1] then return 0 end
redis.call('XCLAIM', key, GROUP, args.consumer, 0, args.entry, 'JUSTID')
return 1
