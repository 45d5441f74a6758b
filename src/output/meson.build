output_sources = files(
    'comparison-csv.c', 'field-cells.c', 'flame-graph.c', 'markup.c', 'marks.c', 'output.c', 'prose.c', 'result-csv.c',
    'result-json.c', 'result-text.c', 'result.c', 'window-heading.c',
)

output_sources += custom_target(
    input: files('assets/flame-graph.css', 'assets/flame-graph.js'),
    output: 'assets.c',
    command: [embed, '@OUTPUT@', 'assets', meson.current_source_dir() / 'assets', '@INPUT@'],
)
