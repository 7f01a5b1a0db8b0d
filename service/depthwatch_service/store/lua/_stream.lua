-- A stream's record (see StreamRecord), and the one rule that says which queue it belongs in.

local function processed(stream)
  return math.max(stream.position, math.min(stream.received, stream.learn_until))
end

local function state_of(stream)
  if stream.phase == 'failed' then return 'error' end
  if stream.phase == 'learning' then return 'learning' end
  return stream.open > 0 and 'alarm' or 'watching'
end

-- The partition's gauges follow the records, so that /metrics never has to visit the streams.
local counted = {}

local function share(stream)
  return {lag = stream.received - processed(stream), state = state_of(stream), open = stream.open}
end

local function account(name, now)
  local before = counted[name] or {lag = 0, open = 0}
  count('lag', now.lag - before.lag)
  count('open_alarms', now.open - before.open)
  if now.state ~= before.state then
    if before.state then count('state:' .. before.state, -1) end
    if now.state then count('state:' .. now.state, 1) end
  end
  counted[name] = now
end

-- Also returns the record's text.
local function load(name)
  local record = redis.call('HGET', stream_key(name), 'record')
  if not record then return nil end
  local stream = cjson.decode(record)
  counted[name] = share(stream)
  return stream, record
end

local function create(name, new)
  redis.call('ZADD', HOME .. ':streams', 0, name)
  redis.call('HSET', stream_key(name), 'config', new.config, 'plan', new.plan)
  return {
    name = name, uid = new.uid, stamp = new.uid, created_ms = NOW_MS, limits = new.limits, width = 0,
    received = 0, position = 0, phase = 'learning', learn_from = 1, learn_until = new.reference_rows,
    keep_from = 1, stored_from = 1, windows = 0, open = 0, changes = 0, rate = 0, regimes = {},
  }
end

-- Whether a change comes before or after a fit depends on row numbers alone, never on who was quicker.
local function change_is_due(stream)
  if not stream.change_row then return false end
  if stream.phase == 'failed' then return true end
  if stream.phase == 'learning' and stream.learn_from > 0 then return stream.change_row < stream.learn_until end
  return stream.change_row <= stream.position
end

local function queue_for(stream)
  if change_is_due(stream) then return 'ready' end
  if stream.phase == 'watching' and stream.received > stream.position then return 'ready' end
  if stream.phase == 'learning' and stream.received >= stream.learn_until then return 'fits' end
end

local function drop_entry(queue, entry)
  redis.call('XACK', HOME .. ':' .. queue, GROUP, entry)
  redis.call('XDEL', HOME .. ':' .. queue, entry)
end

local function holds(stream, queue, entry)
  return stream and stream.queue == queue and stream.entry == entry
end

local function dequeue(stream)
  if stream.queue then drop_entry(stream.queue, stream.entry) end
  stream.queue, stream.entry = nil, nil
end

-- A stream has at most one queue entry, and knows its id.
local function save(stream)
  if not stream.queue then
    stream.queue = queue_for(stream)
    if stream.queue then
      stream.entry = redis.call('XADD', HOME .. ':' .. stream.queue, '*', 'stream', stream.name)
    end
  end
  account(stream.name, share(stream))
  redis.call('HSET', stream_key(stream.name), 'record', cjson.encode(stream))
end
