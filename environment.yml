# Native libraries and build tools. The C++ compiler is the system's (GCC 12 or newer).
name: rollmark
channels:
  - conda-forge
dependencies:
  - bubblewrap=0.11.1
  - ccache=4.14
  - cli11=2.7.2
  - cmake=4.4.4
  - cpp-httplib=0.43.2
  - fmt=12.2.0
  - gtest=1.17.0
  - indicators=2.3
  - libcurl=8.23.0
  - libflint=3.5.0
  - libhwy=1.4.0
  - ninja=1.13.2
  - nlohmann_json=3.12.0
  - nodejs=26.10.0
  - onednn=3.13.4=omp_*
  - patchelf=0.19.2
  - rapidcheck=2023.4.13
  - rust=1.96.0
  - simdjson=4.6.11
  - tomlplusplus=3.3.0
  - xxhash=0.8.3
