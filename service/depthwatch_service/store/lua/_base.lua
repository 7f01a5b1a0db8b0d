-- What every script starts with. KEYS[1] is a hash whose name is also the prefix of the keys that the
-- script touches, so all share its hash tag. ARGV[1] is JSON, which refers to later arguments by index.
-- A script with several keys moves HOME from one to the next.
local HOME = KEYS[1]
local args = cjson.decode(ARGV[1])
local clock = redis.call('TIME')
local NOW_MS = clock[1] * 1000 + math.floor(clock[2] / 1000)
local GROUP = 'workers'

local function count(counter, amount)
  if amount ~= 0 then redis.call('HINCRBY', HOME, counter, amount) end
end

local function stream_key(name, part)
  return HOME .. ':stream:' .. name .. (part and '/' .. part or '')
end
