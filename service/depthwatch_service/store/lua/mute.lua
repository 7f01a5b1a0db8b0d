#!lua flags=allow-oom
-- uses: stream alarms
-- Mute a stream for args.ms, or without it unmute.

local stream = load(args.name)
if not stream then return {'missing'} end
if args.ms then
  stream.muted_until_ms = NOW_MS + args.ms
  redis.call('ZADD', HOME .. ':mutes', stream.muted_until_ms, stream.name)
else
  unmute(stream)
end
save(stream)
return {'stored'}
