gyre_add_toolkit_provider(cusparse sparse cusparse.cpp)
