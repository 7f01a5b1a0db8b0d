-- Alarms, their indexes and the partition's event logs. An alarm's JSON is spliced from its parts and never
-- decoded here, because cjson would round its numbers.

local OPEN = '"status":"open","resolved_row":null,"resolved_time":null,"resolution":null,"resolved_at":null'

local function alarm_key(id)
  return HOME .. ':alarm:' .. id
end

local function seconds(ms)
  return string.format('%.3f', ms / 1000)
end

local function document(id)
  local parts = redis.call('HMGET', alarm_key(id), 'body', 'opened_ms', 'ending', 'acknowledged', 'muted')
  if not parts[1] then return false end
  return string.sub(parts[1], 1, -2) .. ',' .. (parts[3] or OPEN) .. ',"opened_at":' .. seconds(parts[2])
    .. ',"acknowledged":' .. (parts[4] or 'null') .. ',"muted":' .. (parts[5] or 'false') .. '}'
end

-- An event names its predecessor, so that a reader can tell when it has missed one.
local function publish(log, stream_name, kind, data)
  local previous = redis.call('HGET', HOME, 'head:' .. log) or '0-0'
  local id = redis.call('XADD', HOME .. ':events:' .. log, 'MAXLEN', LIMITS.events, '*',
    'previous', previous, 'stream', stream_name, 'type', kind, 'data', data)
  redis.call('HSET', HOME, 'head:' .. log, id)
end

-- Each index exists for the stream and for the partition.
local function index(stream, status, rank, id)
  redis.call('ZADD', stream_key(stream.name, 'alarms:' .. status), rank, id)
  redis.call('ZADD', HOME .. ':alarms:' .. status, rank, id)
end

local function unindex(stream, status, id)
  redis.call('ZREM', HOME .. ':alarms:' .. status, id)
  return redis.call('ZREM', stream_key(stream.name, 'alarms:' .. status), id) == 1
end

local function indexed(stream, status, most)
  return redis.call('ZRANGE', stream_key(stream.name, 'alarms:' .. status), 0, most and most - 1 or -1)
end

local function forget_alarm(stream, id)
  unindex(stream, 'all', id)
  unindex(stream, 'resolved', id)
  redis.call('DEL', alarm_key(id))
end

local function trim_alarms(stream)
  local excess = redis.call('ZCARD', stream_key(stream.name, 'alarms:resolved')) - stream.limits.alarms
  if excess <= 0 then return end
  for _, id in ipairs(indexed(stream, 'resolved', excess)) do forget_alarm(stream, id) end
end

local function open_alarm(stream, id, body, row, change)
  -- Microseconds, made unique within the partition: the order of listing.
  local rank = math.max(clock[1] * 1e6 + clock[2], (redis.call('HGET', HOME, 'rank') or 0) + 1)
  redis.call('HSET', HOME, 'rank', rank)
  redis.call('HSET', alarm_key(id), 'body', body, 'opened_ms', NOW_MS, 'rank', rank,
    'muted', tostring((stream.muted_until_ms or 0) > NOW_MS))
  index(stream, 'all', rank, id)
  index(stream, 'open', rank, id)
  stream.open = stream.open + 1
  stream.last_alarm = {id = id, row = row, change = change, opened_at = NOW_MS / 1000}
  count('alarms_opened', 1)
  publish('alarms', stream.name, 'alarm.opened', document(id))
end

-- `time` is JSON text; `body`, if given, replaces what was known when the alarm opened.
local function resolve_alarm(stream, id, row, time, resolution, body)
  if not unindex(stream, 'open', id) then return end
  index(stream, 'resolved', redis.call('HGET', alarm_key(id), 'rank'), id)
  if body then redis.call('HSET', alarm_key(id), 'body', body) end
  redis.call('HSET', alarm_key(id), 'ending', string.format(
    '"status":"resolved","resolved_row":%d,"resolved_time":%s,"resolution":%s,"resolved_at":%s',
    row, time, cjson.encode(resolution), seconds(NOW_MS)))
  stream.open = stream.open - 1
  publish('alarms', stream.name, 'alarm.resolved', document(id))
  trim_alarms(stream)
end

local function end_silence(stream, row, resolution)
  if stream.silence then resolve_alarm(stream, stream.silence, row, 'null', resolution) end
  stream.silence = nil
end

local function await_silence(stream)
  redis.call('ZADD', HOME .. ':silences', NOW_MS + stream.limits.silence_ms, stream.name)
end

local function unmute(stream)
  stream.muted_until_ms = nil
  redis.call('ZREM', HOME .. ':mutes', stream.name)
  for _, id in ipairs(indexed(stream, 'open')) do
    if redis.call('HGET', alarm_key(id), 'muted') == 'true' then
      redis.call('HSET', alarm_key(id), 'muted', 'false')
      publish('alarms', stream.name, 'alarm.unmuted', document(id))
    end
  end
end
