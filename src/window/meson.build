window_sources = files(
    'gaps.c', 'moment.c', 'time-text.c', 'wall-time.c', 'window.c',
)
