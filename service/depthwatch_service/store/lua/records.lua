#!lua flags=no-writes
-- The time, and the given fields of each named stream that exists.

local found = {}
for _, name in ipairs(args.names) do
  local fields = redis.call('HMGET', stream_key(name), 'record', unpack(args.fields))
  if fields[1] then found[#found + 1] = fields end
end
return {NOW_MS, found}
