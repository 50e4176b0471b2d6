#pragma once

#define GYRE_API __attribute__((visibility("default")))
