gyre_add_toolkit_provider(cufft fft cufft.cpp)
