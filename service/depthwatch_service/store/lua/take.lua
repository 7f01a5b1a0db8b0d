#!lua flags=allow-oom
-- uses: stream logs
-- Claim turns from the partitions' queues, in the keys' order, each with the change or the rows that are next.
-- With args.idle_ms, take over one abandoned turn instead. With args.late_ms, pass over a queue unless an entry
-- has waited that long.
-- A turn ends with whether it left the claim without room.
-- In place of rows past args.inline_bytes, a turn has the last row that the worker may read for it.

local MOST_DELIVERIES = 3
local queue = args.queue
local turns, rows, bytes = {}, 0, 0

local function has_room()
  return #turns < args.turns and rows < args.rows and bytes < args.bytes
end

local function add_turn(stream, record)
  local change, entries = false, {}
  if change_is_due(stream) then
    change = redis.call('LINDEX', stream_key(stream.name, 'changes'), 0)
  elseif stream.phase == 'watching' then
    local stop = stream.change_row or stream.received
    local row_bytes = 8 * stream.width
    local room = math.min(stop - stream.position, args.rows - rows, math.floor((args.bytes - bytes) / row_bytes))
    if args.inline_bytes and room * row_bytes > args.inline_bytes then
      entries, rows, bytes = stream.position + room, rows + room, bytes + room * row_bytes
    else
      entries = read_log(stream_key(stream.name, 'rows'), stream.position + 1, false, function(last, n, size)
        rows, bytes = rows + n, bytes + size
        return last >= stop or not has_room()
      end)
    end
  end
  turns[#turns + 1] = {record, change, entries}
  turns[#turns][4] = not has_room()
end

-- Returns the entry's stream and its record, if this is still where it belongs.
local function owner(entry)
  local stream, record
  if entry[2] then stream, record = load(entry[2][2]) end
  if not holds(stream, queue, entry[1]) then
    drop_entry(queue, entry[1])
  elseif queue_for(stream) ~= queue then
    dequeue(stream)
    save(stream)
  else
    return stream, record
  end
end

local function take_over(key)
  while has_room() do
    local pending = redis.call('XPENDING', key, GROUP, 'IDLE', args.idle_ms, '-', '+', 1)[1]
    if not pending then break end
    local entry = redis.call('XCLAIM', key, GROUP, args.consumer, 0, pending[1])[1]
    local stream = owner(entry or {pending[1]})
    if stream then
      stream.takeovers = (stream.takeovers or 0) + 1
      if stream.takeovers < MOST_DELIVERIES then
        add_turn(stream, cjson.encode(stream))
      else -- It may be what kills the workers, and would kill each in turn.
        stream.phase, stream.takeovers, stream.stamp = 'failed', nil, stream.entry
        stream.error = 'three workers in a row died or hung on this stream, so it was set aside'
        dequeue(stream)
      end
      save(stream)
    end
  end
end

-- Returns the number of entries read.
local function take_from(key, from, most)
  local reply = redis.call('XREADGROUP', 'GROUP', GROUP, args.consumer, 'COUNT', most, 'STREAMS', key, from)
  local entries = reply and reply[1][2] or {}
  for _, entry in ipairs(entries) do
    local stream, record = owner(entry)
    if stream then add_turn(stream, record) end
  end
  return #entries
end

-- What this consumer holds already, from its blocking read or a turn whose commit was lost, is claimed even
-- without room: nothing would wake a worker for it, and no other can have it before a takeover.
local function take_waiting(key, length)
  local unseen = length - take_from(key, '0', args.turns)
  while unseen > 0 and has_room() and take_from(key, '>', 1) > 0 do unseen = unseen - 1 end
end

-- An entry's id is the time at which it was queued, and it is deleted once it is done.
local function is_late(key)
  return #redis.call('XRANGE', key, '-', string.format('%d', NOW_MS - args.late_ms), 'COUNT', 1) > 0
end

for _, partition in ipairs(KEYS) do
  HOME = partition
  local key = HOME .. ':' .. queue
  local length = redis.call('XLEN', key)
  if length > 0 and args.idle_ms then
    take_over(key)
  elseif length > 0 and (not args.late_ms or is_late(key)) then
    take_waiting(key, length)
  end
end
return turns
