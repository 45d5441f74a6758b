store_sources = files(
    'archive-pages.c', 'archive-reader.c', 'archive.c', 'catalog.c', 'compactor.c', 'copier.c', 'cover.c', 'cursors.c', 'disk/bytes-vfs.c',
    'disk/database-vfs.c',
    'disk/database.c', 'disk/disk-shares.c', 'disk/disk-writer.c', 'disk/disk.c', 'disk/journal.c', 'disk/recovery.c', 'disk/salvage.c',
    'dictionary.c', 'epoch-layout.c', 'epoch-pack.c', 'epoch-unpack.c', 'fold-cgroups.c', 'history.c', 'note.c', 'packer.c', 'recording.c', 'redact.c',
    'retention.c', 'rollup.c', 'scan.c', 'store-settings.c', 'summing.c', 'store.c',
)
