# References and linters, for tests and benchmarks only. The product needs none of these.
name: rollmark-tests
channels:
  - conda-forge
dependencies:
  - clang-format=22.1.0
  - clang-tools=22.1.0
  # The compiler brings libFuzzer, and the headers that clang-tidy needs.
  - clangxx=22.1.0
  - jinja2=3.1.6
  - mypy=2.3.0
  - pip
  - pyarrow=25.0.0
  - pytest=9.1.1
  - python=3.11
  - pytorch-cpu=2.13.0
  - ruff=0.16.9
  - transformers=5.17.0
