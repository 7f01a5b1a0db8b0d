#!lua flags=no-writes
-- uses: logs
-- All that is needed to rebuild a stream's monitor at its position, read at one moment.

local key = stream_key(args.name)
local fields = redis.call('HMGET', key, 'record', 'columns', 'plan', 'running')
if not fields[1] then return false end
local stream = cjson.decode(fields[1])
local baseline, entries = false, {}
if stream.baseline then
  if stream.baseline ~= args.known_baseline then baseline = redis.call('HGET', key, 'baseline') end
  local from = math.min(stream.checkpoint, stream.position - args.last_rows) + 1
  if from <= stream.position then
    entries = read_log(stream_key(args.name, 'rows'), math.max(from, 1), false, function(last)
      return last >= stream.position
    end)
  end
end
return {fields[1], fields[2], fields[3], fields[4], baseline, entries}
