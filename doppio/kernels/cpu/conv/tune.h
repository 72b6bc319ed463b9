#pragma once
#include <cstdint>
#include <cstdlib>
inline int64_t Tune(const char* name, int64_t fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoll(text) : fallback;
}
