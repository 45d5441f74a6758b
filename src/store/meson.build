store_sources = files(
    'archive-reader.c', 'archive.c', 'catalog.c', 'compactor.c', 'cover.c', 'cursors.c', 'database-vfs.c', 'database.c',
    'disk-shares.c', 'disk-writer.c', 'disk.c', 'fold-cgroups.c', 'history.c', 'note.c', 'packer.c', 'recording.c',
    'recovery.c', 'redact.c', 'retention.c', 'rollup.c', 'salvage.c', 'store-settings.c', 'store.c',
)
