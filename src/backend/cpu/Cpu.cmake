# How the CPU back end is compiled.

file(GLOB kernels CONFIGURE_DEPENDS backend/cpu/*.cpp)
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
    "$<$<NOT:$<CONFIG:Debug,Sanitized>>:-O3>;-fno-math-errno;$<$<BOOL:${CNTK_BUILD_FUZZERS}>:-fno-sanitize=fuzzer-no-link>")
