# The hooks run the tools in .venv, so that they have the versions that .ci/run uses.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, pyi]
      - id: import-linter
        name: import order
        entry: .venv/bin/lint-imports
        language: system
        files: ^(sparkenc/|pyproject\.toml)
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(sparkenc/|pyproject\.toml)
        pass_filenames: false
