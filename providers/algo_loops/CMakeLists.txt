find_package(TBB REQUIRED)
gyre_add_provider(algo_loops cpu algo algo_loops.cpp)
target_compile_definitions(gyre_provider_algo_loops PRIVATE GYRE_VERSION="${PROJECT_VERSION}")
# Floats are moved as integers.
target_compile_options(gyre_provider_algo_loops PRIVATE -fno-strict-aliasing)
target_link_libraries(gyre_provider_algo_loops PRIVATE TBB::tbb)
