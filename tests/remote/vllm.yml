# The base of vLLM's own environment, for tests only. scripts/vllm.sh adds vLLM to it.
name: rollmark-vllm
channels:
  - conda-forge
dependencies:
  - pip
  - python=3.12
  - pytorch-cpu=2.13.0
  - torchvision=0.28
