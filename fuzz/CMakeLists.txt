# libFuzzer targets for the file parsers, and a program that writes their first inputs. scripts/fuzz runs them.

# Without the option nothing here is built, but the linter still finds how to compile it.
function(add_fuzz_objects name)
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${name} PUBLIC cntk::core)
endfunction()

function(add_fuzzer name)
    add_fuzz_objects(fuzz_${name}_objects ${name}.cpp)
    if(CNTK_BUILD_FUZZERS)
        add_executable(fuzz_${name})
        target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_objects fuzz_entry fuzz_support ${ARGN})
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    endif()
endfunction()

add_fuzz_objects(fuzz_support support/harness.cpp support/exercise.cpp support/training.cpp)
add_fuzz_objects(fuzz_entry support/entry.cpp)
add_fuzz_objects(fuzz_mutator support/dictionary_mutator.cpp)
add_fuzz_objects(fuzz_seeds write_seeds.cpp)

add_fuzzer(model_v2 fuzz_mutator)
add_fuzzer(model_v1)
add_fuzzer(onnx)
add_fuzzer(checkpoint fuzz_mutator)
add_fuzzer(ctf)
add_fuzzer(cbf)
add_fuzzer(speech)

if(CNTK_BUILD_FUZZERS)
    add_executable(write_seeds)
    target_link_libraries(write_seeds PRIVATE fuzz_seeds fuzz_support)
endif()
