#include "support/compare.hpp"

#include <gyre/error.hpp>

namespace gyre::test {

testing::AssertionResult says(const std::string& text, const Phrases& phrases) {
  for (const std::string& phrase : phrases) {
    if (text.find(phrase) == std::string::npos)
      return testing::AssertionFailure() << "\"" << phrase << "\" is not in:\n" << text;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult fails_with(const Phrases& phrases, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (!message.starts_with("gyre: ")) return testing::AssertionFailure() << "there is no prefix in:\n" << message;
    return says(message, phrases);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace gyre::test
