#!lua flags=no-writes
-- uses: alarms
-- The ranks and documents of a stream's or the partition's alarms, past the rank args.after.

if args.name and redis.call('EXISTS', stream_key(args.name)) == 0 then return false end
local key = args.name and stream_key(args.name, 'alarms:' .. args.status) or HOME .. ':alarms:' .. args.status
local found = args.descending
  and redis.call('ZRANGE', key, '(' .. args.after, '-inf', 'BYSCORE', 'REV', 'LIMIT', 0, args.limit, 'WITHSCORES')
  or redis.call('ZRANGE', key, '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit, 'WITHSCORES')
local alarms = {}
for i = 1, #found, 2 do alarms[#alarms + 1] = {tonumber(found[i + 1]), document(found[i])} end
return alarms
