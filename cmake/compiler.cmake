# doppio_configure(TARGET): the language level and flags of every target of ours.
function(doppio_configure target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set(flags
    -Wall -Wextra -Wshadow -Wno-missing-field-initializers
    $<$<BOOL:${DOPPIO_WARNINGS_AS_ERRORS}>:-Werror>
    # GCC 12 reports these in correct code of its own standard library.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-restrict -Wno-psabi>
    # The tuned kernels get -O3. Elsewhere it only slows the build.
    $<$<CONFIG:Release>:-O2>
    -fno-math-errno -ffunction-sections -fdata-sections)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
endfunction()
