# As programs written for CNTK do, this compiles as C++14.
set_target_properties(eigen_tests PROPERTIES CXX_STANDARD 14)
target_include_directories(eigen_tests SYSTEM PRIVATE "${CNTK_EIGEN_INCLUDE}")
