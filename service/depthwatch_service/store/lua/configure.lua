#!lua flags=allow-oom
-- uses: stream logs alarms changes
-- Replace a stream's settings, if they are still those that the caller read. It runs on a full Redis,
-- where lowering the retention is one way out.

local name = args.name
local stream = load(name)
if (redis.call('HGET', stream_key(name), 'config') or nil) ~= args.expected then return {'raced'} end
local refusal = args.columns and mismatch(stream, args.width, args.columns)
if refusal then return refusal end

if not stream then
  stream = create(name, args.new)
elseif args.replan then
  if stream.changes >= MOST_WAITING_CHANGES then return {'busy'} end
  add_change(stream, {kind = 'settings', plan = args.new.plan})
end
if args.columns then adopt_columns(stream, args.width, args.columns) end
redis.call('HSET', stream_key(name), 'config', args.new.config)

local silence_before = args.expected and stream.limits.silence_ms
stream.limits = args.new.limits
if not stream.limits.silence_ms then
  redis.call('ZREM', HOME .. ':silences', name)
  end_silence(stream, stream.received, 'timeout removed')
elseif stream.limits.silence_ms ~= silence_before and not stream.silence then
  await_silence(stream)
end
trim(stream)
trim_alarms(stream)
save(stream)
return {'stored'}
