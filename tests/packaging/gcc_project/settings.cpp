#include "app.hpp"

Settings kernel_settings() { return own_settings; }
