# conda env create -f environment.yml && conda activate fairfs
# conda-forge provides Python, and pip installs the libraries that pyproject.toml requires.
name: fairfs
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      - --editable .
