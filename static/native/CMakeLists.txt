# Clang's CMake package would link the shared libLLVM, so name the archives.
execute_process(COMMAND_ERROR_IS_FATAL ANY OUTPUT_VARIABLE llvm_archives
  COMMAND ${LLVM_ROOT}/bin/llvm-config --link-static --libfiles
          option frontendopenmp frontenddriver frontendhlsl windowsdriver profiledata)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
file(GLOB optional_archives ${LLVM_ROOT}/lib/libLLVMPlugins.a)
foreach(part Frontend Driver Options Parse Serialization Sema APINotes Analysis
             AnalysisLifetimeSafety ASTMatchers Edit AST Lex Basic Support)
  if(EXISTS ${LLVM_ROOT}/lib/libclang${part}.a)
    list(APPEND clang_archives ${LLVM_ROOT}/lib/libclang${part}.a)
  endif()
endforeach()

add_library(scrutineer_clang INTERFACE)
target_include_directories(scrutineer_clang SYSTEM INTERFACE ${LLVM_ROOT}/include)
target_link_libraries(scrutineer_clang INTERFACE
  -Wl,--start-group ${clang_archives} ${optional_archives} ${llvm_archives} -Wl,--end-group
  z zstd ${CMAKE_DL_LIBS})
target_link_options(scrutineer_clang INTERFACE LINKER:--gc-sections)

scrutineer_precompiled_headers(pch_clang DEPS scrutineer_clang HEADERS
  <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/DeclTemplate.h> <clang/AST/ExprCXX.h>
  <clang/AST/StmtCXX.h> <clang/Frontend/CompilerInstance.h> <clang/Frontend/FrontendActions.h>
  <clang/Lex/Preprocessor.h>)

scrutineer_library(scrutineer_native PCH pch_clang 
  DEPS scrutineer_large_stack scrutineer_sandbox scrutineer_clang SOURCES
  assignments.cc calls.cc constants.cc
  expressions.cc extension.cc flow_graph.cc headers.cc inline_assembly.cc interpreter.cc
  machine.cc memory.cc model_containers.cc model_cuda.cc model_python.cc model_streams.cc
  model_system.cc model_tensors.cc models.cc operators.cc parser.cc program.cc prologue.cc
  report.cc seal.cc statements.cc variables.cc)

# Clang's own headers, without those for other processors and languages.
file(GLOB resource_folder ${LLVM_ROOT}/lib/clang/*/include)
list(GET resource_folder 0 resource_folder)
file(GLOB_RECURSE resource_headers RELATIVE ${resource_folder} ${resource_folder}/*)
list(FILTER resource_headers EXCLUDE REGEX
  "^(altivec|amdgpu|amo|andes|fuzzer|hexagon|htm|hvx|ISO_|larch|l[a-z]*sx|llvm_|module|msa|omp|open|orc|ppc_|profile|riscv|s390|sanitizer|sifive|spirv|vecintrin|velintrin|wasm|xray|zos_|__clang_(hip|spirv))")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  list(FILTER resource_headers EXCLUDE REGEX "^arm")
endif()
set(copied_headers ${PROJECT_BINARY_DIR}/${SCRUTINEER_DATA_DIR}/native/clang)
foreach(header IN LISTS resource_headers)
  configure_file(${resource_folder}/${header} ${copied_headers}/include/${header} COPYONLY)
endforeach()
install(DIRECTORY ${copied_headers} DESTINATION ${SCRUTINEER_DATA_DIR}/native)

scrutineer_data(scrutineer_native_data DESTINATION native FILES
  include/omp.h include/prelude.h include/prelude_cccl.h include/texture_fetch_functions.h
  include/tvm/ffi/container/tensor.h include/tvm/ffi/error.h include/tvm/ffi/extra/c_env_api.h
  include/tvm/ffi/function.h include/tvm/ffi/tvm_ffi.h)
add_dependencies(scrutineer_native scrutineer_native_data)
