# The manual as a site: `make docs`. Zensical, the successor of Material for MkDocs, reads this file.
site_name: Driftmap
site_description: Reconstruct the drift and diffusion behind gridded air-sea heat fluxes and time series
dev_addr: 127.0.0.1:8001
extra_css: [site/manual.css]
extra:
  generator: false

theme:
  font: false # the reader's own, so that nothing is fetched from another host
  icon:
    logo: lucide/waves
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: { icon: lucide/sun, name: Switch to dark mode }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: { icon: lucide/moon, name: Switch to light mode }

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: { generic: true, block_syntax: [dollar], inline_syntax: [dollar] }
  - scripts.mathml

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [backend]
          options:
            docstring_section_style: list
            docstring_options: { returns_named_value: false, returns_multiple_items: false }
            extensions: [scripts/option_docs.py]
            filters: ["!^_"]
            line_length: 100
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - tutorial.md
      - choosing.md
      - installing.md
      - dashboard.md
  - Your data:
      - input-grids.md
      - input-tables.md
      - download.md
  - Maps:
      - local.md
      - field-methods.md
      - views.md
      - checking.md
      - uncertainty.md
      - joint.md
      - cells.md
      - forecasts.md
  - Series and systems:
      - series-models.md
      - measured-series.md
      - series-questions.md
      - series-paper.md
      - systems.md
  - Servers:
      - rest.md
      - client.md
      - team.md
      - workers.md
  - API reference:
      - api/reading.md
      - api/fields.md
      - api/views.md
      - api/series.md
      - api/systems.md
      - api/options.md
      - api/synthetic.md
      - api/client.md
  - Development:
      - architecture.md
      - benchmarks.md
