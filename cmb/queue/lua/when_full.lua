#!lua flags=allow-oom
-- Precedes the scripts that must run in a Redis that is out of memory, so that workers can drain it.
