#!lua flags=allow-oom
-- The stored format and partition count; the first process to start sets them.

redis.call('HSETNX', HOME, 'format', args.format)
redis.call('HSETNX', HOME, 'partitions', args.partitions)
return redis.call('HMGET', HOME, 'format', 'partitions')
