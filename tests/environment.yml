# References and linters, for tests and benchmarks only. The product needs none of these.
name: rollmark-tests
channels:
  - conda-forge
dependencies:
  - clang-format=22.1.0
  - clang-tools=22.1.0
  # The compiler brings libFuzzer, and the headers that clang-tidy needs.
  - clangxx=22.1.0
  - fastapi-core=0.136.3
  - gguf=0.17.1
  - httptools=0.7.1
  - jinja2=3.1.6
  - llama.cpp=9222=cpu*
  - mypy=2.3.0
  - nltk=3.10.3
  - openapi-spec-validator=0.8.4
  - pip
  - prometheus_client=0.26.0
  - protobuf
  - pyarrow=25.0.0
  - pytest=9.1.1
  - python=3.11
  - pytorch-cpu=2.13.0
  - regex=2026.9.29
  - ruff=0.16.9
  - scikit-learn=1.9
  - sentencepiece=0.2
  - transformers=5.17.0
  - uvicorn=0.54.0
  - uvloop=0.22.1
  - wrk=4.2.0
