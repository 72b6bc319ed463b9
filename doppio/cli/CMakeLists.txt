find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pictures REQUIRED IMPORTED_TARGET libturbojpeg>=2.1 libexif)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(doppio_cli_objects OBJECT ${sources})  # The tests link them too.
doppio_configure(doppio_cli_objects)
target_link_libraries(doppio_cli_objects PRIVATE
  doppio absl::cleanup absl::str_format absl::strings CLI11::CLI11 nlohmann_json::nlohmann_json
  PNG::PNG PkgConfig::pictures)

add_executable(doppio_cli)
set_target_properties(doppio_cli PROPERTIES OUTPUT_NAME doppio)
target_link_libraries(doppio_cli PRIVATE doppio_cli_objects)

# These instantiate CLI11 or nlohmann-json, which are slow to optimise and never hot.
set_source_files_properties(main.cc bench.cc ops.cc report.cc PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O1>")
set_source_files_properties(main.cc PROPERTIES
  COMPILE_DEFINITIONS "DOPPIO_VERSION=\"${PROJECT_VERSION}\"")
