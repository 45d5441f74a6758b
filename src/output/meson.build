output_sources = files(
    'comparison-csv.c', 'field-cells.c', 'marks.c', 'output.c', 'prose.c', 'result-csv.c', 'result-json.c',
    'result-text.c', 'result.c', 'window-heading.c',
)
