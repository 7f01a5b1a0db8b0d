#!lua flags=allow-oom
-- uses: stream alarms
-- What needs a clock: silences, the ends of mutes, and consumers that are long gone.
-- Returns whether more is due.

local MOST_AT_ONCE = 200
local FORGET_CONSUMER_MS = 600000

local function for_each_due(set, action)
  local names = redis.call('ZRANGE', HOME .. set, '-inf', NOW_MS, 'BYSCORE', 'LIMIT', 0, MOST_AT_ONCE)
  for _, name in ipairs(names) do
    redis.call('ZREM', HOME .. set, name)
    local stream = load(name)
    action(stream)
    save(stream)
  end
  return #names == MOST_AT_ONCE
end

local function open_silence(stream)
  local key = string.format('silence-%d-%d', stream.received, NOW_MS)
  stream.silence = stream.name .. ':' .. string.sub(redis.sha1hex(stream.uid .. key), 1, 12)
  local fields = cjson.encode({
    id = stream.silence, stream = stream.name, key = key, change = 'silence',
    summary = string.format('No rows have arrived for %g s.', stream.limits.silence_ms / 1000),
    row = stream.received, since_row = stream.received, time = NOW_MS / 1000,
    since_time = (stream.received_ms or stream.created_ms) / 1000,
  })
  -- cjson writes an empty list as {}.
  local body = '{"columns":[],"charts":[],' .. string.sub(fields, 2)
  open_alarm(stream, stream.silence, body, stream.received, 'silence')
end

for _, queue in ipairs({':ready', ':fits'}) do
  for _, consumer in ipairs(redis.call('XINFO', 'CONSUMERS', HOME .. queue, GROUP)) do
    local name, pending, idle_ms = consumer[2], consumer[4], consumer[6]
    if pending == 0 and idle_ms > FORGET_CONSUMER_MS then
      redis.call('XGROUP', 'DELCONSUMER', HOME .. queue, GROUP, name)
    end
  end
end

local more_mutes = for_each_due(':mutes', unmute)
return for_each_due(':silences', open_silence) or more_mutes
