base_sources = files(
    'array.c', 'bit-packing.c', 'buffer.c', 'cpuset.c', 'error.c', 'file.c', 'hash-index.c', 'json.c', 'log.c', 'packed-bytes.c',
    'quantity.c', 'settings-ini.c', 'settings.c', 'shell.c', 'slice.c', 'spawn.c', 'text.c',
)
