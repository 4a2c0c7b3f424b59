site_name: sparkenc
use_directory_urls: false # The site opens from the file system, at site/api.html.
theme:
  name: readthedocs
  highlightjs: false
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  links:
    # Pages link to files outside docs/. tests/test_docs.py checks every link against the repository.
    not_found: info
    anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Signatures and parameter sections are generated when a class is created.
            force_inspection: true
            extensions: [scripts/griffe_constructors.py]
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false # Base classes take **values. tests/api checks the parameters.
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            inherited_members: true
            filters: ["!^_", "!^[gs]et(?!OutputCol|Params)[A-Z]"]
