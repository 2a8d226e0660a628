# The hooks run the programs of the active environment, so they use the same versions as make test.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --force-exclude --fix
        language: unsupported
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: unsupported
        types_or: [python, jupyter, markdown]
      - id: mypy
        name: mypy
        entry: mypy
        language: unsupported
        files: ^fairfs/
        pass_filenames: false
