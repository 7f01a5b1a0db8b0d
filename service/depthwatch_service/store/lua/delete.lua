#!lua flags=allow-oom
-- uses: stream alarms
-- Free all of a stream's keys. Its open alarms resolve first, so that no receiver is left waiting.

local name = args.name
local stream = load(name)
if not stream then return {'missing'} end

for _, id in ipairs(indexed(stream, 'open')) do
  resolve_alarm(stream, id, stream.received, 'null', 'stream deleted')
end
for _, id in ipairs(indexed(stream, 'all')) do forget_alarm(stream, id) end
for _, part in ipairs({'rows', 'outliers', 'windows', 'changes', 'references', 'batches', 'batch-order'}) do
  redis.call('UNLINK', stream_key(name, part))
end
redis.call('UNLINK', stream_key(name))
for _, set in ipairs({':streams', ':silences', ':mutes'}) do redis.call('ZREM', HOME .. set, name) end
dequeue(stream)
account(name, {lag = 0, open = 0})
return {'deleted'}
