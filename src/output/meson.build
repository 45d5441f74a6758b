output_sources = files(
    'chart.c', 'comparison-csv.c', 'field-cells.c', 'flame-graph.c', 'markup.c', 'marks.c', 'output.c', 'page.c',
    'prose.c', 'result-csv.c', 'result-html.c', 'result-json.c', 'result-text.c', 'result.c', 'window-heading.c',
)

flame_graph_assets = files('assets/flame-graph.css', 'assets/flame-graph.js')
output_sources += custom_target(
    input: flame_graph_assets,
    output: 'assets.c',
    command: [embed, '@OUTPUT@', 'assets', meson.current_source_dir() / 'assets', '@INPUT@'],
)

page = custom_target(
    input: files('assets/page.html', 'assets/page.css', 'assets/page.js') + flame_graph_assets,
    output: 'page.html',
    command: [find_program('../../scripts/assemble-page.py'), '@OUTPUT@', '@INPUT@'],
)
output_sources += custom_target(
    input: page,
    output: 'page-template.c',
    command: [embed, '@OUTPUT@', 'page_template', '@OUTDIR@', '@INPUT@'],
)
