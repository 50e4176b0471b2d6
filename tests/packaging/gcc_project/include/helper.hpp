#pragma once

float square_and_offset(float x);
