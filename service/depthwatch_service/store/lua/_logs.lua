-- A stream's logs of rows, outliers and windows. An entry's id is its last row number, and its fields are
-- always n, data and extra; entries of rows go on with hash and at.

local MOST_ENTRIES_AT_ONCE = 64

local function last_row(entry)
  return tonumber(string.match(entry[1], '^%d+'))
end

-- Returns entries from the one that holds row `from`, until `enough(entry)`. Entries can be large, so the
-- number fetched at once starts at one.
local function read_log(key, from, descending, enough)
  local entries, at_once, start = {}, 1, from
  while true do
    local found = descending and redis.call('XREVRANGE', key, start, '-', 'COUNT', at_once)
      or redis.call('XRANGE', key, start, '+', 'COUNT', at_once)
    for _, entry in ipairs(found) do
      local fields = entry[2]
      local flat = {last_row(entry), tonumber(fields[2]), fields[4], fields[6], fields[8], fields[10]}
      entries[#entries + 1] = flat
      if enough(flat[1], flat[2], #flat[3]) then return entries end
    end
    if #found < at_once then return entries end
    start, at_once = '(' .. found[#found][1], math.min(2 * at_once, MOST_ENTRIES_AT_ONCE)
  end
end

-- Only the worker raises keep_from, so rows that are unjudged or needed for a replay or a fit all stay.
local function trim(stream)
  local width = math.max(stream.width, 1)
  local rows = math.min(stream.limits.rows, math.floor(LIMITS.history_bytes / (8 * (width + 1))))
  local floor = math.min(stream.keep_from, stream.position - rows + 1)
  if floor > stream.stored_from then
    stream.stored_from = floor
    redis.call('XTRIM', stream_key(stream.name, 'rows'), 'MINID', floor)
    redis.call('XTRIM', stream_key(stream.name, 'outliers'), 'MINID', floor)
  end

  local window_bytes = 8 * (8 + width + width * (width + 1) / 2)
  local windows = math.min(stream.limits.windows, math.ceil(LIMITS.history_bytes / window_bytes))
  local key = stream_key(stream.name, 'windows')
  while stream.windows > windows do
    local oldest = redis.call('XRANGE', key, '-', '+', 'COUNT', 1)[1]
    local left = stream.windows - oldest[2][2]
    if left < windows then
      -- An entry goes whole or not at all, so lists start partway into this one. A window begins with its row.
      stream.windows_from = struct.unpack('<d', oldest[2][4], (stream.windows - windows) * window_bytes + 1)
      break
    end
    redis.call('XTRIM', key, 'MINID', last_row(oldest) + 1)
    stream.windows = left
  end
end
