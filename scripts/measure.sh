# The benchmarks of ./run, and its comparison with NVIDIA's tools.
# shellcheck shell=bash

# Prints the folder that holds cuBLAS and cuRAND.
toolkit_libraries() {
  local folder=${CUDA_HOME:-/usr/local/cuda}/lib64
  if [[ ! -e $folder/libcublasLt.so.13 || ! -e $folder/libcurand.so.10 ]]; then
    need_wheels nvidia-cublas==13.1.0.3 nvidia-curand==10.4.0.35
    folder=$wheels/cu13/lib
  fi
  echo "$folder"
}

bench() {
  need_nvcc
  need_cuobjdump
  need_wheels reprospect==1.1.3
  install_wheel
  build product benchmarks
  use_nvidia_tools
  PATH=$(dirname "$nvcc"):$PATH "$venv/bin/python" bench/compare.py "$(toolkit_libraries)" "$@"
}

bench_gpu() {
  need_nvcc
  build product programs
  python3 bench/gpu.py "$@"
}

bench_steps() {
  build product
  python3 bench/steps.py "$@"
}

bench_paths() {
  need_nvcc
  need_packages python3 "${mpi_packages[@]}"
  build product programs
  python3 -B bench/paths.py "$@"
}

bench_runtimes() {
  need_nvcc
  need_packages python3 "${mpi_packages[@]}" "${runtime_packages[@]}"
  build product opencl
  python3 -B bench/runtimes.py "$@"
}

bench_page() {
  need_browser
  build product
  ASSAY_TOOLKIT_LIBRARIES=$(toolkit_libraries) "$venv/bin/python" -B bench/page.py "$@"
}

bench_huge() {
  install_wheel
  need_browser
  build product
  "$venv/bin/python" -B bench/huge.py "$@"
}

bench_serve() {
  need_packages python3
  build product
  python3 -B bench/serve.py "$@"
}

bench_kineto() {
  need_packages python3
  build product
  python3 -B bench/kineto.py "$@"
}

bench_ptx() {
  need_nvcc
  build product
  PATH=$(dirname "$nvcc"):$PATH python3 -B bench/ptx.py "$@"
}

bench_scale() {
  need_nvcc
  need_packages python3 "${intel_packages[@]}"
  need_amd_tools
  build product
  PATH=$(dirname "$nvcc"):$PATH python3 -B bench/scale.py "$@"
}

# cuobjdump would need hours for these libraries, so nvdisasm gets each of their distinct words once.
verify_words() {
  local folder=${CUDA_HOME:-/usr/local/cuda}/lib64 cudnn
  cudnn=$folder
  if ! ls "$folder"/libcu{rand.so.10,blasLt.so.13,{sparse,solver,fft}.so.12,dnn_ops.so.9} &>/dev/null; then
    need_wheels nvidia-cublas==13.1.0.3 nvidia-curand==10.4.0.35 nvidia-cusparse==12.6.3.3 \
      nvidia-cusolver==12.0.4.66 nvidia-cufft==12.0.0.61 nvidia-cudnn-cu13==9.19.0.56
    folder=$wheels/cu13/lib cudnn=$wheels/cudnn/lib
  fi
  local whole=("$folder"/libcu{rand.so.10,blas.so.13,{sparse,solver,fft}.so.12})
  local sampled=("$folder/libcublasLt.so.13" "$cudnn"/libcudnn_{ops,adv,engines_precompiled}.so.9)
  say "Every distinct word of cuRAND, cuBLAS, cuSPARSE, cuSOLVER and cuFFT"
  "$build_folder"/bin/assay_word_oracle "${whole[@]}"
  say "A sample of cuBLASLt and cuDNN, with a word of every shape"
  "$build_folder"/bin/assay_word_oracle "${sampled[@]}" --most 50000
  say "Random values, and then the likely special values, in the fields of their opcodes"
  "$build_folder"/bin/assay_word_oracle "${whole[@]}" "${sampled[@]}" --every 5 --random 30000
  "$build_folder"/bin/assay_word_oracle "${whole[@]}" "${sampled[@]}" --every 5 --sweep
}

verify() {
  need_cuobjdump
  need_packages python3
  build product assay_word_oracle
  use_nvidia_tools
  (($#)) && exec python3 tests/support/oracle.py "$@"
  local folder
  folder=$(toolkit_libraries)
  ASSAY_CACHE_DIR=$PWD/$build_folder/verify-cache
  export ASSAY_CACHE_DIR
  "$build_folder"/bin/assay cache clear >/dev/null
  python3 tests/support/oracle.py --what resources "$folder"/{libcurand.so.10,libcublas{,Lt}.so.13}
  python3 tests/support/oracle.py --what text "$folder/libcurand.so.10"
  python3 tests/support/oracle.py --what text --arch sm_90 "$folder/libcublas.so.13"
  verify_words
}
