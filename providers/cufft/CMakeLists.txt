gyre_add_toolkit_provider(cufft fft callbacks.cpp cufft.cpp two_passes.cpp)
