# From the checkout:  conda env create -f environment.yml && conda activate cmrc
name: cmrc
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements/dev.txt
      - -e .
