# cuda_kernels_test compares each CUDA kernel with the CPU's, twice: as compiled for the host with
# the stand-ins of emulation/, which needs no toolkit, and on a GPU through libdoppio_cuda.

set(folder "${PROJECT_SOURCE_DIR}/doppio/kernels/cuda")
file(GLOB kernels CONFIGURE_DEPENDS "${folder}/*.cu" "${folder}/*.cc")
list(FILTER kernels EXCLUDE REGEX "/(cublas|cudnn|plugin)\\.cc$")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_library(doppio_emulated_cuda OBJECT ${kernels})
doppio_configure(doppio_emulated_cuda)
target_include_directories(doppio_emulated_cuda PRIVATE emulation "${PROJECT_SOURCE_DIR}")
# A GPU faults on an access that is not aligned, and so shall the host.
target_compile_options(doppio_emulated_cuda PRIVATE
  -O0 -fsanitize=alignment -fsanitize-undefined-trap-on-error)

file(GLOB sources CONFIGURE_DEPENDS *.cc emulation/*.cc)
doppio_add_test(cuda_kernels ${sources})
target_link_libraries(cuda_kernels_test PRIVATE doppio_emulated_cuda)
if(TARGET doppio_cuda)
  add_dependencies(cuda_kernels_test doppio_cuda)
endif()
