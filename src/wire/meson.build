wire_sources = files(
    'history-client.c', 'history-json.c', 'varlink-client.c', 'varlink-request.c', 'varlink-server.c', 'workers.c',
)
