#pragma once

#include <cstdio>
#include <functional>
#include <set>
#include <string>

namespace bench {

/// Where results go: tables for people, rows for scripts, and failures.
class Report {
 public:
  /// With `tsv`, standard output holds only the rows and the tables go to standard error.
  explicit Report(bool tsv) : tsv_(tsv) {}

  [[nodiscard]] std::FILE* table() const { return tsv_ ? stderr : stdout; }

  /// Records a figure that the project tracks. Of several devices that give the same row, the first counts.
  void row(const std::string& name, double value);

  /// Runs `work`, and returns whether it succeeded. A failure is printed and remembered, and the run goes on.
  bool attempt(const std::string& subject, const std::function<void()>& work);

  [[nodiscard]] int failures() const { return failures_; }

 private:
  bool tsv_;
  int failures_ = 0;
  std::set<std::string> rows_;
};

}  // namespace bench
