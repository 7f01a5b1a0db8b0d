#!lua flags=allow-oom
-- uses: stream logs alarms
-- Compare and commit: each turn's results are stored only if the stream is as the worker found it.
-- Each turn has its partition's key. The commit trims, so it must run on a full Redis.

local function rows_are_the_same(stream, turn)
  if not turn.tail then return true end
  -- After a failover, the same row numbers may have been issued to other rows.
  local entry = redis.call('XRANGE', stream_key(stream.name, 'rows'), turn.tail, turn.tail)[1]
  return entry ~= nil and entry[2][8] == turn.tail_hash
end

local function write_fields(key, fields)
  for field, blob in pairs(fields or {}) do
    if blob then redis.call('HSET', key, field, ARGV[blob]) else redis.call('HDEL', key, field) end
  end
end

local function append(stream, log, entries)
  local added = 0
  for _, entry in ipairs(entries or {}) do
    redis.call('XADD', stream_key(stream.name, log), string.format('%d-0', entry.last),
      'n', entry.n, 'data', ARGV[entry.data], 'extra', entry.extra)
    added = added + entry.n
  end
  return added
end

local function record_alarms(stream, turn)
  for _, alarm in ipairs(turn.alarms or {}) do
    if alarm.resolution then
      resolve_alarm(stream, alarm.id, alarm.row, alarm.time, alarm.resolution, alarm.body)
    else
      open_alarm(stream, alarm.id, alarm.body, alarm.row, alarm.change)
    end
  end
  if not turn.resolve_all then return end
  for _, id in ipairs(indexed(stream, 'open')) do
    if id ~= stream.silence then resolve_alarm(stream, id, stream.position, 'null', turn.resolve_all) end
  end
end

local function finish_change(stream)
  local key = stream_key(stream.name, 'changes')
  redis.call('LPOP', key)
  stream.changes = stream.changes - 1
  stream.change_row = stream.changes > 0 and cjson.decode(redis.call('LINDEX', key, 0)).row or nil
end

local function observe_delay(delay_ms)
  local bucket = 1
  while LIMITS.delay_ms[bucket] and delay_ms > LIMITS.delay_ms[bucket] do bucket = bucket + 1 end
  count('delay:' .. bucket, 1)
  count('delay_ms', math.max(delay_ms, 0))
end

local function apply(stream, turn)
  stream.stamp, stream.takeovers = turn.new_stamp, nil
  record_alarms(stream, turn)
  if turn.arrived_ms then
    count('rows_judged', turn.record.position - stream.position)
    observe_delay(NOW_MS - turn.arrived_ms)
  end
  for field, value in pairs(turn.record) do stream[field] = value or nil end
  write_fields(stream_key(stream.name), turn.fields)
  write_fields(stream_key(stream.name, 'references'), turn.references)
  append(stream, 'outliers', turn.outliers)
  if turn.windows then
    local added = append(stream, 'windows', turn.windows)
    stream.windows = stream.windows + added
    publish('windows', stream.name, 'window', string.format('%s %d %d', stream.uid, turn.first_window, added))
  end
  if turn.change_done then finish_change(stream) end
  trim(stream)
end

local outcomes = {}
for i, turn in ipairs(args.turns) do
  HOME = KEYS[i]
  local stream = load(turn.name)
  local valid = stream and stream.stamp == turn.stamp and rows_are_the_same(stream, turn)
  if valid then apply(stream, turn) end
  if valid or holds(stream, turn.queue, turn.entry) then
    dequeue(stream)
    save(stream)
  else
    drop_entry(turn.queue, turn.entry)
  end
  outcomes[i] = valid and 1 or 0
end
return outcomes
