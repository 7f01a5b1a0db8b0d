#!lua
-- uses: stream changes
-- Queue a new reference, a regime or its removal, an accept or a retry. ARGV[2] holds any rows.

local name, change = args.name, args.change
local stream = load(name)
if not stream and not args.new then return {'missing'} end
local refusal = args.width and mismatch(stream, args.width, args.columns)
if refusal then return refusal end
if stream and stream.changes >= MOST_WAITING_CHANGES then return {'busy'} end

local regimes = stream and stream.regimes or {}
if change.kind == 'drop_regime' then
  if not regimes[change.regime] then return {'no_regime'} end
  regimes[change.regime] = nil
elseif change.kind == 'regime' and not regimes[change.regime] then
  local stored = 0
  for _ in pairs(regimes) do stored = stored + 1 end
  if stored >= args.most_regimes then return {'regimes'} end
  regimes[change.regime] = true
end

stream = stream or create(name, args.new)
stream.regimes = regimes
if args.width then
  adopt_columns(stream, args.width, args.columns)
  redis.call('HSET', stream_key(name, 'references'), change.reference, ARGV[2])
end
add_change(stream, change)
save(stream)
return {'stored'}
