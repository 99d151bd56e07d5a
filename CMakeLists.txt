cmake_minimum_required(VERSION 3.18)
project(warpbook CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# No contraction and no fast-math: fusing ops must not change their results.
add_compile_options(-O3 -Wall -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing -fopenmp-simd)
include_directories(cuda)

add_library(warpbook SHARED
  native/addon.cc native/blas.cc native/cublas.cc native/driver.cc native/handles.cc native/launches.cc
  native/memory.cc native/nvrtc.cc native/cpu/bulk.cc native/cpu/program.cc native/cpu/scan.cc native/cpu/scatter.cc
  native/cpu/sort.cc native/cpu/threads.cc ${CMAKE_JS_SRC})
set_target_properties(warpbook PROPERTIES PREFIX "" SUFFIX ".node")
target_include_directories(warpbook PRIVATE ${CMAKE_JS_INC})
target_compile_definitions(warpbook PRIVATE NAPI_CPP_EXCEPTIONS NODE_ADDON_API_CPP_EXCEPTIONS_ALL
  # Otherwise ending a worker thread during a long call aborts the process.
  NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
find_package(Threads REQUIRED)
target_link_libraries(warpbook PRIVATE ${CMAKE_JS_LIB} ${CMAKE_DL_LIBS} Threads::Threads m)

# The loops are built once for each instruction set, and the addon picks one when it loads.
function(add_loops name)
  add_library(${name} OBJECT native/cpu/loops.cc)
  target_compile_definitions(${name} PRIVATE WB_FIND_LOOP=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(warpbook PRIVATE ${name})
endfunction()
add_loops(findPortableLoop)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(AVX2 -mavx2 -mfma -mbmi2 -mf16c)
  # Otherwise a reducer's state is copied in halves, and reading it back whole stalls.
  include(CheckCXXCompilerFlag)
  check_cxx_compiler_flag(-mmove-max=256 HAS_MOVE_MAX)
  if(HAS_MOVE_MAX)
    list(APPEND AVX2 -mmove-max=256 -mstore-max=256)
  endif()
  add_loops(findAvx2Loop ${AVX2})
  add_loops(findAvx512Loop ${AVX2} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mprefer-vector-width=512)
endif()
