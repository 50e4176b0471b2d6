// Writes tests of random integer kernels: `gyre-test-generator FIRST_SEED COUNT FILE`.
//
// Code grows from patterns, in which `$` and a letter stand for something to be generated; see `Writer::generate`.
// Iterations are independent by construction: a loop touches a buffer that it writes only at its own cell, and
// updates the bins with one commuting operation.
#include <algorithm>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

using Patterns = std::vector<std::string>;

const Patterns operations{"($e + $e)",
                          "($e + $e)",
                          "($e - $e)",
                          "($e * ($e | 1))",
                          "($e ^ $e)",
                          "($e & ~($e << 9))",
                          "($e | ($e >> 20))",
                          "($e << ($e & 15))",
                          "($e >> $n)",
                          "($e / ($e % 9 + 1))",
                          "($e % ($e | 256))",
                          "Word(int($e) >> $n)",
                          "Word(int($e) / $n)",
                          "Word(int($e) % int(($e & 255) + 1))",
                          "Word(std::int8_t($e))",
                          "Word(std::uint16_t($e))",
                          "Word(std::uint64_t($e) * $e >> 29)",
                          "std::min($e, $e)",
                          "Word(std::max(int($e), int($e)))",
                          "std::rotl($e, $n)",
                          "Word(std::popcount($e))",
                          "($c ? $e : $e)"};

const Patterns value_conditions{"($e < $e)",       "(int($e) >= int($e))", "($e % $n == 0)",
                                "(($e & 4) != 0)", "(rounds > 1)",         "((scalar >> $n & 1) != 0)"};

// `@` is an index and `#` its extent.
const Patterns index_conditions{"(@ < $n)",      "(@ >= $n)",          "(@ + $o < #)",
                                "(@ == # - $n)", "(@ != 0)",           "(@ % $n == 0)",
                                "(@ > # / 2)",   "(int(@) - $n >= 0)", "(Word(@ - $n) < Word(#))"};
const Patterns index_values{"Word(@)", "Word((@ - $n) / $n)", "Word((@ + $o) % $n)", "Word(@ * @ * 4099 / #)",
                            "Word(std::min<Index>(@ + $n, # - 1))"};
const Patterns ranges{"#",          "#",
                      "#",          "#",
                      "#",          "#",
                      "1, # - 1",   "$n, #",
                      "0, #, 2",    "# - 1, -1, -1",
                      "# - rounds", "# - Index(words[0] % 4)"};

// A product needs a retry loop, which would take minutes if all of a GPU's threads met in one bin.
const Patterns updates{"bins[$e % fuzz_bins] += $e;\n",
                       "bins[$e % fuzz_bins] ^= $e;\n",
                       "bins[$e % 5] -= $e;\n",
                       "if (i % 1021 == 0) bins[$e % fuzz_bins] *= $e | 1;\n",
                       "{ const Word value = $e; Word& bin = bins[$e % fuzz_bins]; bin = std::min(bin, value); }\n",
                       "{ const Word value = $e; Word& bin = bins[$e % fuzz_bins]; if (value > bin) bin = value; }\n"};

struct Dimension {
  std::string index;
  std::string extent;
};

// Innermost first.
const std::vector<Dimension> dimensions{{"x", "cells.cols"}, {"y", "cells.rows"}, {"z", "cells.layers"}};
const Patterns outputs{"a", "b", "shorts", "marks"};

/// What the code at one place may use.
struct Scope {
  Patterns values{"scalar", "carried"};
  Patterns variables;
  Patterns readable{"words", "bytes", "a", "b", "shorts", "marks"};
  Patterns written;
  Patterns offsets{"$o"};
  Patterns jumps;
  std::string update;
  bool has_cell = false;
  int expression_depth = 0;
  int statement_depth = 0;
};

class Writer {
 public:
  explicit Writer(std::uint64_t seed) : seed_(seed), engine_(seed), rank_(1 + below(3)), is_plain_(below(2) == 0) {}

  std::string test() {
    const std::string seed = std::to_string(seed_);
    std::string text = "static void kernel_" + seed +
                       "(In<Word> words, In<std::uint8_t> bytes, Out<Word> a, Out<Word> b, Out<std::int16_t> shorts, "
                       "Out<std::uint8_t> marks, Out<Word> bins, Cells cells, Word scalar, int rounds) {\n"
                       "constexpr Index y = 0, z = 0;\nWord carried = scalar * 3;\n";
    text += expand(pick({"$P", "$P", "$S", "$P$S", "$S$P", "$S$P$S"}));
    return text + "}\nTEST_P(Fuzz, Seed" + seed + ") { check(kernel_" + seed + ", " + std::to_string(rank_) + ", " +
           seed + "); }\n\n";
  }

 private:
  // The standard's distributions differ between libraries.
  int below(std::size_t limit) { return static_cast<int>(engine_() % limit); }
  std::string pick(const Patterns& patterns) { return patterns[below(patterns.size())]; }
  std::string new_name(const char* stem) { return stem + std::to_string(++names_); }

  std::string expand(const std::string& pattern, const Dimension& dimension = {}) {
    std::string text;
    for (auto next = pattern.begin(); next != pattern.end(); ++next) {
      switch (*next) {
        case '$': text += generate(*++next); break;
        case '@': text += dimension.index; break;
        case '#': text += dimension.extent; break;
        default: text += *next;
      }
    }
    return text;
  }

  std::string generate(char kind) {
    switch (kind) {
      case 'n': return std::to_string(1 + below(7));
      case 'o': return "(" + std::to_string(below(9) - 4) + ")";
      case 'r': return pick(scope_.readable);
      case 'v': return pick(scope_.variables);
      case 'w': return pick(scope_.written);
      case 'N': return neighbour();
      case 'e': return in_new_scope(&Writer::expression);
      case 'c': return in_new_scope(&Writer::condition);
      case 'b': return in_new_scope(&Writer::block);
      case 'l': return in_new_scope(&Writer::inner_loop);
      case 'P': return in_new_scope(&Writer::parallel_nest);
      default: return in_new_scope(&Writer::serial_code);
    }
  }

  std::string in_new_scope(std::string (Writer::*part)()) {
    const Scope outer = scope_;
    std::string text = (this->*part)();
    scope_ = outer;
    return text;
  }

  std::string along_any_dimension(const Patterns& patterns) {
    const Dimension& dimension = dimensions[below(rank_)];
    return expand(pick(patterns), dimension);
  }

  std::string neighbour() {
    std::string text;
    for (int d = 2; d >= 0; --d) {
      text += dimensions[d].index;
      if (d < rank_ && below(3) != 0) text += " + " + expand(pick(scope_.offsets));
      if (d != 0) text += ", ";
    }
    return text;
  }

  std::string leaf() {
    if (below(3) == 0) return below(4) == 0 ? "Word(" + std::to_string(below(1U << 30)) + ")" : pick(scope_.values);
    if (!scope_.has_cell)
      return expand(pick({"Word($r[0])", "Word($r.back())", "Word($r[cells.count() / 2])", "Word($n)"}));
    if (below(6) == 0) return along_any_dimension(index_values);
    if (below(30) == 0) return expand(pick({"Word($r[cells.wrapped($N)])", "Word($r[words[i] % cells.count()])"}));
    return expand(
        pick({"Word($r[i])", "Word($r[i])", "Word($w[i])", "Word($r[cells.clamped($N)])", "Word($r[cells.clamped($N)])",
              "cells.or_else($r, $N, $n)", "Word($r[cells.at(z, 0, x)])", "Word($r[cells.at(z, y, 0)])"}));
  }

  std::string expression() { return below(4) <= scope_.expression_depth++ ? leaf() : expand(pick(operations)); }

  std::string condition() {
    if (++scope_.expression_depth < 3 && below(5) == 0) return expand(pick({"($c && $c)", "($c || !$c)"}));
    return scope_.has_cell && below(2) == 0 ? along_any_dimension(index_conditions) : expand(pick(value_conditions));
  }

  std::string declaration() {
    const std::string name = new_name("v");
    const std::string text = expand("Word " + name + " = $e;\n");
    scope_.values.insert(scope_.values.end(), 2, name);
    scope_.variables.push_back(name);
    return text;
  }

  std::string inner_loop() {
    const std::string k = new_name("k");
    Patterns heads{"@ = 0; @ < 3", "@ = -2; @ <= 2", "@ = 0; @ < rounds", "@ = -rounds; @ <= 1"};
    if (!is_plain_) heads.emplace_back("@ = int($e % 4); @ < 4");
    const std::string head = expand("for (int " + pick(heads) + "; ++@) ", {.index = k, .extent = ""});
    scope_.values.push_back("Word(" + k + ")");
    scope_.offsets.insert(scope_.offsets.end(), 2, k);
    scope_.jumps = {"continue"};
    if (!is_plain_) scope_.jumps.emplace_back("break");
    return head + block();
  }

  std::string statement() {
    Patterns choices{"$v += $e;\n", "$v = $v * 33 + $e;\n", "$v ^= $e;\n", "$w[i] += $e;\n"};
    if (!scope_.update.empty()) choices.push_back(scope_.update);
    if (scope_.statement_depth < 2) {
      choices.insert(choices.end(), {"if ($c) $b", "if ($c) $belse $b", "$l", "$l",
                                     "switch ($e % 5) {\ncase 0: case 3: $bbreak;\ncase 1: $bdefault: $b}\n"});
    }
    if (!scope_.jumps.empty() && below(3) == 0) choices.push_back("if ($c) " + pick(scope_.jumps) + ";\n");
    if (!is_plain_ && below(3) == 0) {
      choices.emplace_back("{ std::array<Word, 4> own{$e, $e, $e}; own[$e % 4] += $e; $v += own[$e % 4]; }\n");
      choices.emplace_back("{ Word left = $e % 32; do { $v += $e; left /= 3; } while (left != 0 && $c); }\n");
    }
    return expand(pick(choices));
  }

  std::string block() {
    ++scope_.statement_depth;
    std::string text = "{\n";
    if (below(4) == 0) text += declaration();
    for (int count = 1 + below(2); count > 0; --count) text += statement();
    return text + "}\n";
  }

  void choose_outputs() {
    for (int count = 1 + below(2); count > 0; --count) {
      scope_.written.push_back(pick(outputs));
      std::erase(scope_.readable, scope_.written.back());
    }
    if (below(4) == 0) {
      scope_.update = pick(updates);
    } else if (below(3) == 0) {
      scope_.values.push_back(expand("bins[$n]"));
    }
  }

  std::string parallel_nest() {
    choose_outputs();
    std::string text;
    for (int d = rank_ - 1; d >= 0; --d) {
      const bool is_triangular = d == 0 && rank_ > 1 && below(12) == 0;
      text += expand("for (auto @ : parallel(" + (is_triangular ? "std::min(y + 1, #)" : pick(ranges)) + ")) {\n",
                     dimensions[d]);
      if (d == 0 || below(5) != 0) continue;
      const std::string name = new_name("outer");
      text += expand("const Word " + name + " = $e + Word(@);\n", dimensions[d]);
      if (below(2) == 0) text += expand("if (" + name + " % 4 == 0) continue;\n");
      scope_.values.push_back(name);
    }
    text += "const Index i = cells.at(z, y, x);\n";
    scope_.has_cell = true;
    scope_.jumps = {"continue"};
    text += declaration();
    text += declaration();
    for (int count = below(4); count > 0; --count) text += statement();
    text += scope_.update.empty() ? "" : expand(scope_.update);
    text += expand(pick({"$w[i] = ", "$w[i] = ", "$w[i] += ", "if ($c) $w[i] = "}));
    return text + scope_.variables[0] + " + " + scope_.variables[1] + ";\n" + std::string(rank_, '}') + "\n";
  }

  std::string serial_code() {
    return expand(pick({"carried += $e;\n", "carried = carried * 5 + scalar;\n", "a[0] += $e;\nbins[$n] ^= carried;\n",
                        "if ($c) marks.back() = $e;\n", "if ($c && $c) return;\n",
                        "if ($c) {\n$P} else {\ncarried += $e;\n}\n", "if ($c) std::swap(a, b);\n$P",
                        "for (int step = 0; step < rounds; ++step) {\n$Pstd::swap(a, b);\ncarried += step;\n}\n",
                        "for (int step = 0; step < 2 && $c; ++step) {\n$Pcarried ^= $e;\n}\n"}));
  }

  std::uint64_t seed_;
  std::mt19937_64 engine_;
  int rank_;
  bool is_plain_;  // Without private arrays and loops of varying length, which keep a kernel from being tiled.
  int names_ = 0;
  Scope scope_;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::cerr << "usage: gyre-test-generator FIRST_SEED COUNT FILE\n";
    return 2;
  }
  const std::uint64_t first = std::stoull(argv[1]);
  const std::uint64_t count = std::stoull(argv[2]);
  std::ofstream file(argv[3]);
  file << "#include \"fuzz/fuzz.hpp\"\n\nnamespace gyre::test {\n\n";
  for (std::uint64_t seed = first; seed < first + count; ++seed) file << Writer(seed).test();
  file << "}  // namespace gyre::test\n";
  file.close();
  return file ? 0 : 1;
}
