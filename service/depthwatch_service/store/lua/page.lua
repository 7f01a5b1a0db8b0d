#!lua flags=no-writes
-- uses: logs
-- Entries of one log that cover args.limit items from row args.start, or about args.bytes.

local fields = redis.call('HMGET', stream_key(args.name), 'record', 'columns')
if not fields[1] then return false end
local key, start = stream_key(args.name, args.log), args.start or '+'
if args.descending and args.start then
  -- The entry that holds a row has an id at or above it.
  local holder = redis.call('XRANGE', key, args.start, '+', 'COUNT', 1)[1]
  start = holder and holder[1] or '+'
end

local items, bytes = nil, 0
local entries = read_log(key, start, args.descending, function(_, n, size)
  -- The first entry may lie partly before the start, so it does not count.
  items, bytes = items and items + n or 0, items and bytes + size or 0
  return items > args.limit or bytes >= args.bytes
end)
return {fields[1], fields[2], entries, bytes >= args.bytes and 1 or 0}
