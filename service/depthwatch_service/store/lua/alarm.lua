#!lua flags=allow-oom
-- uses: alarms
-- One alarm's document, acknowledged first if there is a note (as JSON text).

if redis.call('EXISTS', alarm_key(args.id)) == 0 then return false end
if args.note then
  redis.call('HSET', alarm_key(args.id), 'acknowledged', '{"at":' .. seconds(NOW_MS) .. ',"note":' .. args.note .. '}')
  publish('alarms', args.name, 'alarm.acknowledged', document(args.id))
end
return document(args.id)
