#!lua
-- uses: stream alarms changes
-- Store one batch, whole or not at all: every refusal comes before the first write.

local name, n = args.name, args.rows
local stream = load(name)

if stream and args.key then
  local earlier = redis.call('HGET', stream_key(name, 'batches'), args.key)
  if earlier then
    local last, digest = string.match(earlier, '^(%d+) (.*)$')
    return digest == args.digest and {'duplicate', tonumber(last)} or {'key_reused'}
  end
end
local refusal = mismatch(stream, args.width, args.columns)
if refusal then return refusal end

if not stream and not args.new then return {'missing'} end
local limits = (stream or args.new).limits
local capacity = math.min(limits.buffer, math.floor(LIMITS.buffer_bytes / (8 * (args.width + 1))))
if n > capacity then return {'too_large', capacity} end
if stream and stream.received - processed(stream) + n > capacity then
  return {'full', capacity, stream.error}
end

stream = stream or create(name, args.new)
adopt_columns(stream, args.width, args.columns)
end_silence(stream, stream.received + 1, 'rows arrived')
if stream.limits.silence_ms then await_silence(stream) end

for i = 2, #ARGV, 2 do
  local rows = #ARGV[i] / (8 * args.width)
  stream.received = stream.received + rows
  redis.call('XADD', stream_key(name, 'rows'), string.format('%d-0', stream.received),
    'n', rows, 'data', ARGV[i], 'extra', ARGV[i + 1], 'hash', args.digest, 'at', NOW_MS)
end

if args.key then
  redis.call('HSET', stream_key(name, 'batches'), args.key, string.format('%d %s', stream.received, args.digest))
  for _ = LIMITS.batch_keys + 1, redis.call('RPUSH', stream_key(name, 'batch-order'), args.key) do
    redis.call('HDEL', stream_key(name, 'batches'), redis.call('LPOP', stream_key(name, 'batch-order')))
  end
end

local quiet_ms = math.max(NOW_MS - (stream.received_ms or NOW_MS), 0)
stream.rate = stream.rate * math.exp(-quiet_ms / LIMITS.rate_ms) + n
stream.received_ms = NOW_MS
count('rows_received', n)
save(stream)
return {'stored', stream.received}
