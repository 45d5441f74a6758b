store_sources = files(
    'archive-reader.c', 'archive.c', 'bookmarks.c', 'catalog.c', 'cover.c', 'database-vfs.c', 'database.c',
    'disk-shares.c', 'disk-writer.c', 'disk.c', 'fold-cgroups.c', 'history.c', 'keeper.c', 'note.c', 'packer.c',
    'recording.c', 'redact.c', 'rescue.c', 'retention.c', 'rollup.c', 'salvage.c', 'store-settings.c', 'store.c',
)
