#!lua flags=allow-oom
-- Create a partition's consumer groups, at 0 so that nothing queued before is passed over.

for _, queue in ipairs({':ready', ':fits'}) do
  local reply = redis.pcall('XGROUP', 'CREATE', HOME .. queue, GROUP, '0', 'MKSTREAM')
  if reply.err and not string.find(reply.err, 'BUSYGROUP') then return reply end
end
