# The benchmark. Its peers are optional, and nothing else uses them.
set(SPMV_JIT_MKL "" CACHE PATH "A folder with oneMKL's include/ and lib/")

find_package(OpenMP REQUIRED COMPONENTS C)

file(GLOB modes CONFIGURE_DEPENDS modes/*.c)
add_executable(spmv-bench main.c race.c table.c child.c cpu_modes.c peers/plain.c ${modes})
target_link_libraries(spmv-bench PRIVATE spmv_jit_objects OpenMP::OpenMP_C)
# The GPU's program runs on another machine, so it cannot be built for this one's CPU.
set(portable $<IF:$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>,x86-64-v3,armv8-a>)
set(architecture $<IF:$<STREQUAL:$<TARGET_PROPERTY:NAME>,spmv-bench-gpu>,${portable},native>)
set_source_files_properties(peers/plain.c peers/eigen.cpp modes/peers.c modes/survey.c modes/sweeps.c PROPERTIES
  COMPILE_OPTIONS "-O3;-march=${architecture};-ffp-contract=fast;-DNDEBUG")

# gnu_thread puts MKL on the same OpenMP runtime as the other peers.
file(GLOB mkl_libraries ${SPMV_JIT_MKL}/lib/libmkl_intel_lp64.so.* ${SPMV_JIT_MKL}/lib/libmkl_gnu_thread.so.*
  ${SPMV_JIT_MKL}/lib/libmkl_core.so.*)
if(EXISTS ${SPMV_JIT_MKL}/include/mkl_spblas.h)
  target_sources(spmv-bench PRIVATE peers/mkl.c)
  target_include_directories(spmv-bench SYSTEM PRIVATE ${SPMV_JIT_MKL}/include)
  target_compile_definitions(spmv-bench PRIVATE SPMV_BENCH_MKL)
  target_link_libraries(spmv-bench PRIVATE -Wl,--no-as-needed ${mkl_libraries})
endif()

pkg_check_modules(SPMV_JIT_EIGEN eigen3)
if(SPMV_JIT_EIGEN_FOUND)
  enable_language(CXX)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  target_sources(spmv-bench PRIVATE peers/eigen.cpp)
  target_include_directories(spmv-bench SYSTEM PRIVATE ${SPMV_JIT_EIGEN_INCLUDE_DIRS})
  target_compile_definitions(spmv-bench PRIVATE SPMV_BENCH_EIGEN)
  target_link_libraries(spmv-bench PRIVATE OpenMP::OpenMP_CXX)

  # The programs on Eigen that jobs.py and survey.py run.
  add_executable(job-eigen EXCLUDE_FROM_ALL job_eigen.cpp)
  add_executable(job-eigen-openmp EXCLUDE_FROM_ALL job_eigen.cpp)
  add_executable(survey-eigen EXCLUDE_FROM_ALL survey_eigen.cpp)
  foreach(name job-eigen job-eigen-openmp survey-eigen)
    target_include_directories(${name} SYSTEM PRIVATE ${SPMV_JIT_EIGEN_INCLUDE_DIRS})
    target_compile_options(${name} PRIVATE -O3 -march=native)
    target_link_libraries(${name} PRIVATE spmv_jit)
  endforeach()
  target_link_libraries(job-eigen-openmp PRIVATE OpenMP::OpenMP_CXX)
  target_link_libraries(survey-eigen PRIVATE OpenMP::OpenMP_CXX)
endif()

if(have_cuda AND TARGET CUDA::cusparse)
  add_executable(spmv-bench-gpu main.c race.c table.c gpu_modes.c gpu_formulas.c gpu_solves.c
    modes/threads.c peers/cusparse.c peers/plain.c)
  target_link_libraries(spmv-bench-gpu PRIVATE spmv_jit_objects OpenMP::OpenMP_C CUDA::cuda_driver CUDA::cusparse)
  # It is run from the GPU bundle, whose script says where the toolkit is.
  set_target_properties(spmv-bench-gpu PROPERTIES SKIP_BUILD_RPATH ON)
endif()

if(TARGET spmv_jit_mpi)
  add_executable(spmv-bench-mpi ranks.c)
  target_link_libraries(spmv-bench-mpi PRIVATE spmv_jit_settings spmv_jit_mpi MPI::MPI_C spmv_jit_objects)
endif()

if(TARGET spmv_jit_petsc)
  add_executable(spmv-bench-petsc main.c race.c table.c petsc_modes.c)
  target_link_libraries(spmv-bench-petsc PRIVATE spmv_jit_objects spmv_jit_petsc PkgConfig::SPMV_JIT_PETSC MPI::MPI_C)
endif()

# The programs on PETSc that jobs.py runs. Two are PETSc's own tutorials, if those are installed.
if(TARGET spmv_jit_petsc)
  add_executable(job-petsc EXCLUDE_FROM_ALL job_petsc.c)
  set(petsc_jobs job-petsc)
  foreach(name ex45 ex56)
    file(GLOB tutorial /usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/${name}.c)
    if(tutorial)
      list(GET tutorial -1 tutorial)
      add_executable(${name} EXCLUDE_FROM_ALL ${tutorial})
      list(APPEND petsc_jobs ${name})
    endif()
  endforeach()
  foreach(name IN LISTS petsc_jobs)
    target_link_libraries(${name} PRIVATE PkgConfig::SPMV_JIT_PETSC MPI::MPI_C m)
  endforeach()
endif()
