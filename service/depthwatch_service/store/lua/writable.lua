#!lua
-- Redis refuses a script without flags wherever it would refuse a write.

return 1
