# The programs and their data, without the tests.
add_custom_target(product)

add_library(scrutineer_settings INTERFACE)
target_include_directories(scrutineer_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(scrutineer_settings SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(scrutineer_settings INTERFACE
  absl::status absl::statusor absl::strings absl::cleanup spdlog::spdlog
  nlohmann_json::nlohmann_json protobuf::libprotobuf Threads::Threads)

set(SCRUTINEER_COMMON_HEADERS
  <algorithm> <chrono> <filesystem> <functional> <map> <memory> <mutex> <optional> <random> <set>
  <span> <string> <thread> <unordered_map> <variant> <vector>
  <absl/status/statusor.h> <absl/strings/str_join.h> <absl/strings/str_split.h> <fmt/format.h>
  <google/protobuf/generated_message_reflection.h> <google/protobuf/map_field_inl.h>
  <google/protobuf/message.h> <google/protobuf/timestamp.pb.h> <nlohmann/json.hpp>
  <spdlog/spdlog.h>)

# scrutineer_precompiled_headers(NAME HEADERS... [DEPS ...]): the common headers and more, for the
# PCH argument of the functions below. List only third-party headers, which never change.
function(scrutineer_precompiled_headers name)
  cmake_parse_arguments(ARG "" "" "HEADERS;DEPS" ${ARGN})
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc CONTENT "")
  add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cc)
  target_link_libraries(${name} PUBLIC scrutineer_settings ${ARG_DEPS})
  target_precompile_headers(${name} PRIVATE ${SCRUTINEER_COMMON_HEADERS} ${ARG_HEADERS})
endfunction()
scrutineer_precompiled_headers(pch_common)
scrutineer_precompiled_headers(pch_grpc HEADERS <grpcpp/grpcpp.h> DEPS gRPC::grpc++)

function(scrutineer_configure_target name)
  cmake_parse_arguments(ARG "" "PCH" "SOURCES;DEPS" ${ARGN})
  if(NOT ARG_PCH)
    set(ARG_PCH pch_common)
  endif()
  target_sources(${name} PRIVATE ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC scrutineer_settings ${ARG_DEPS})
  target_precompile_headers(${name} REUSE_FROM ${ARG_PCH})
endfunction()

# scrutineer_library(NAME SOURCES ... [DEPS ...] [PCH ...])
function(scrutineer_library name)
  add_library(${name} STATIC)
  scrutineer_configure_target(${name} ${ARGN})
endfunction()

# scrutineer_program(NAME SOURCES ... [DEPS ...] [PCH ...]): built into bin/ and installed.
function(scrutineer_program name)
  add_executable(${name})
  scrutineer_configure_target(${name} ${ARGN})
  add_dependencies(product ${name})
  install(TARGETS ${name} RUNTIME DESTINATION bin)
endfunction()

# scrutineer_data(NAME DESTINATION dir FILES ...): copies files, named relative to the calling
# folder, to share/scrutineer/<dir> in the build and in an installation.
function(scrutineer_data name)
  cmake_parse_arguments(ARG "" "DESTINATION" "FILES" ${ARGN})
  foreach(file IN LISTS ARG_FILES)
    set(copy ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/${ARG_DESTINATION}/${file})
    add_custom_command(OUTPUT ${copy} DEPENDS ${file} COMMENT "Copying ${file}"
      COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${copy})
    list(APPEND copies ${copy})
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${file} DESTINATION ${SCRUTINEER_DATA_DIR}/${ARG_DESTINATION}/${folder})
  endforeach()
  add_custom_target(${name} ALL DEPENDS ${copies})
  add_dependencies(product ${name})
endfunction()

# scrutineer_proto_library(NAME SCHEMAS ... [GRPC] [DEPS ...]): schemas are relative to proto/.
function(scrutineer_proto_library name)
  cmake_parse_arguments(ARG "GRPC" "" "SCHEMAS;DEPS" ${ARGN})
  set(root ${PROJECT_SOURCE_DIR}/proto)
  set(generated ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${generated})
  foreach(schema IN LISTS ARG_SCHEMAS)
    string(REGEX REPLACE "\\.proto$" "" stem ${generated}/${schema})
    set(outputs ${stem}.pb.cc ${stem}.pb.h)
    set(options --cpp_out=${generated})
    if(ARG_GRPC)
      list(APPEND outputs ${stem}.grpc.pb.cc ${stem}.grpc.pb.h)
      list(APPEND options --grpc_out=${generated}
        --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${root}/${schema}
      COMMAND protobuf::protoc -I ${root} ${options} ${schema})
    list(APPEND sources ${outputs})
  endforeach()
  if(ARG_GRPC)
    scrutineer_library(${name} SOURCES ${sources} DEPS gRPC::grpc++ ${ARG_DEPS} PCH pch_grpc)
  else()
    scrutineer_library(${name} SOURCES ${sources} DEPS ${ARG_DEPS})
  endif()
  target_compile_options(${name} PRIVATE -w)
endfunction()
