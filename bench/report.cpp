#include "report.hpp"

#include <cstdio>
#include <exception>
#include <functional>
#include <string>

namespace bench {

void Report::row(const std::string& name, double value) {
  if (tsv_ && rows_.insert(name).second) std::printf("%s\t%.4f\n", name.c_str(), value);
}

bool Report::attempt(const std::string& subject, const std::function<void()>& work) {
  // What is known so far should survive a crash in what comes next.
  std::fflush(stdout);
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    std::fflush(stdout);
    std::fprintf(stderr, "FAILED %s: %s\n", subject.c_str(), error.what());
    ++failures_;
    return false;
  }
}

}  // namespace bench
