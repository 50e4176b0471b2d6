// The cache of machine code, seen from separate processes.
#include <deque>
#include <filesystem>

#include "support/fixture.hpp"

namespace gyre::test {
namespace {

namespace fs = std::filesystem;

class DiskCache : public TargetTest {
 protected:
  static std::vector<std::string> command(const std::string& factor = "2") {
    return {sibling_program("gyre-test-probe"), "saxpy", factor};
  }

  [[nodiscard]] Environment environment(Environment changes = {}) const {
    changes.insert({{"GYRE_CACHE_DIR", folder()}, {"GYRE_DEVICE", GetParam()}, {"GYRE_PRINT", ""}});
    return changes;
  }

  // Whether a new process gets the right result after compiling so many kernels.
  [[nodiscard]] testing::AssertionResult compiles(int kernels, const Environment& changes = {},
                                                  const std::string& factor = "2") const {
    return says(Process(command(factor), environment(changes)).wait().output,
                {"right after compiling " + std::to_string(kernels)});
  }

  [[nodiscard]] const fs::path& folder() const { return folder_.path(); }

  [[nodiscard]] std::vector<fs::path> entries() const {
    std::vector<fs::path> found;
    for (const fs::directory_entry& file : fs::directory_iterator(folder()))
      if (file.file_size() > 0) found.push_back(file.path());
    return found;
  }

 private:
  TemporaryFolder folder_;
};
GYRE_ON_EVERY_DEVICE(DiskCache);

TEST_P(DiskCache, IsKeyedOnValues) {
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(1, {}, "3"));
  EXPECT_TRUE(compiles(0));
}

TEST_P(DiskCache, SixteenProcessesStartOnAnEmptyCache) {
  const Environment fresh = environment({{"GYRE_CACHE_DIR", folder() / "not" / "yet"}});
  std::deque<Process> processes;
  for (int number = 0; number < 16; ++number) processes.emplace_back(command(), fresh);
  for (Process& process : processes) EXPECT_TRUE(says(process.wait().output, {"right after compiling"}));
  EXPECT_TRUE(compiles(0, fresh));
}

TEST_P(DiskCache, DamagedEntriesAreReplaced) {
  ASSERT_TRUE(compiles(1));
  for (const fs::path& entry : entries()) fs::resize_file(entry, fs::file_size(entry) / 2);
  EXPECT_TRUE(compiles(1));
  for (const fs::path& entry : entries()) {
    std::string content = read_file(entry);
    content[content.size() / 2] ^= 1;
    write_file(entry, content);
  }
  EXPECT_TRUE(compiles(1));
  for (const fs::path& entry : entries()) fs::resize_file(entry, 3);
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(0));
}

TEST_P(DiskCache, ReadOnlyFolderIsStillRead) {
  ASSERT_TRUE(compiles(1));
  fs::permissions(folder(), fs::perms::owner_read | fs::perms::owner_exec);
  EXPECT_TRUE(compiles(0));
  EXPECT_TRUE(compiles(1, {}, "3"));
}

// Permissions do not stop the superuser, but this does.
TEST_P(DiskCache, FolderThatCannotBeMadeIsDoneWithout) {
  write_file(folder() / "file", "text");
  EXPECT_TRUE(compiles(1, {{"GYRE_CACHE_DIR", folder() / "file" / "cache"}}));
}

TEST_P(DiskCache, SizeOfZeroTurnsItOff) {
  EXPECT_TRUE(compiles(1, {{"GYRE_CACHE_MIB", "0"}}));
  EXPECT_TRUE(fs::is_empty(folder()));
}

TEST_P(DiskCache, IsOnByDefault) {
  EXPECT_TRUE(compiles(1, {{"GYRE_CACHE_DIR", ""}, {"XDG_CACHE_HOME", folder()}}));
  EXPECT_FALSE(fs::is_empty(folder() / "gyre"));
}

TEST_P(DiskCache, SizeIsCappedAndOtherFilesAreLeftAlone) {
  ASSERT_TRUE(compiles(1));
  const fs::path model = entries().at(0);
  for (int copy = 0; copy < 8; ++copy) write_file(model.string() + std::to_string(copy), std::string(400'000, 'x'));
  for (const fs::directory_entry& file : fs::directory_iterator(folder()))
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(24));
  write_file(folder() / "notes.txt", "mine");

  EXPECT_TRUE(compiles(1, {{"GYRE_CACHE_MIB", "1"}}, "3"));
  std::uintmax_t total = 0;
  for (const fs::path& entry : entries()) total += fs::file_size(entry);
  EXPECT_LE(total, 1U << 20);
  EXPECT_EQ(read_file(folder() / "notes.txt"), "mine");
}

}  // namespace
}  // namespace gyre::test
