-- Changes of settings and references wait in line, each marked with the rows received before it.

local MOST_WAITING_CHANGES = 64

local function add_change(stream, change)
  change.row = stream.received
  stream.changes = redis.call('RPUSH', stream_key(stream.name, 'changes'), cjson.encode(change))
  stream.change_row = stream.change_row or change.row
end

-- Returns a refusal unless named columns are the stream's in its order, or unnamed ones are as many.
local function mismatch(stream, width, columns)
  if not stream or stream.width == 0 then return nil end
  if not columns and width == stream.width then return nil end
  local own = redis.call('HGET', stream_key(stream.name), 'columns')
  if own ~= columns then return {'columns', own} end
end

local function adopt_columns(stream, width, columns)
  if stream.width > 0 then return end
  if not columns then
    local names = {}
    for j = 1, width do names[j] = 'x' .. j end
    columns = cjson.encode(names)
  end
  stream.width = width
  redis.call('HSET', stream_key(stream.name), 'columns', columns)
end
