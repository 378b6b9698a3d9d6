#include <gmock/gmock.h>

#include "reviewer/access/address.h"
#include "reviewer/access/tokens.h"
#include "tests/support/scratch.h"

namespace scrutineer::access {
namespace {

namespace fs = std::filesystem;

TEST(Address, OnlyLoopbackIsLoopback) {
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:1", "[::1]:1", "LocalHost:1", ":1", "1"}) {
    EXPECT_TRUE(Address::Parse(text)->IsLoopback()) << text;
  }
  for (const char* text :
       {"0.0.0.0:1", "[::]:1", "127.0.0.1.example:1", "localhost.example:1", "0:1"}) {
    EXPECT_FALSE(Address::Parse(text)->IsLoopback()) << text;
  }
  for (const char* text : {"", "localhost", "::1:80", "a:65536", "a:-1", "http://a:1"}) {
    EXPECT_FALSE(Address::Parse(text).ok()) << text;
  }
  EXPECT_EQ(Address::Parse("[::1]:80")->ToString(), "[::1]:80");
}

class TokenFileTest : public ScratchTest {
 protected:
  void Replace(const std::string& text) const {
    fs::permissions(Save("tokens", text), fs::perms::owner_read | fs::perms::owner_write);
  }

  const std::string token_ = TokenFile::Issue(Path("tokens"), {"ci", Role::kPipeline}).value();
  const std::string line_ = ReadFile(Path("tokens")).value();
  const std::unique_ptr<TokenFile> tokens_ = TokenFile::Open(Path("tokens")).value();
};

TEST_F(TokenFileTest, KeepsOnlyAHashAndTakesAFileAsEditorsSaveIt) {
  EXPECT_THAT(line_, testing::Not(testing::HasSubstr(token_)));
  Replace("\xEF\xBB\xBF# tokens\r\n\r\n\t" + line_.substr(0, line_.size() - 1) + "  # nightly");
  EXPECT_EQ(tokens_->Authenticate("bearer " + token_)->role, Role::kPipeline);
  const std::string second = TokenFile::Issue(Path("tokens"), {"gpu", Role::kWorker}).value();
  EXPECT_EQ(tokens_->Authenticate("Bearer " + second)->name, "gpu");
  EXPECT_FALSE(tokens_->Authenticate(token_).ok());
}

TEST_F(TokenFileTest, AdmitsNobodyWhileItIsBrokenOrOpenToOthers) {
  Replace(line_ + "bob admin\n");
  EXPECT_FALSE(tokens_->Authenticate("Bearer " + token_).ok());
  EXPECT_THAT(MessageOf(TokenFile::Open(Path("tokens")).status()), testing::HasSubstr("tokens:2:"));
  Save("tokens", line_);
  EXPECT_FALSE(tokens_->Authenticate("Bearer " + token_).ok());
  EXPECT_THAT(MessageOf(TokenFile::Open(Path("tokens")).status()), testing::HasSubstr("chmod 600"));
}

TEST_F(TokenFileTest, ASessionEndsWithItsTimeOrItsToken) {
  const std::string session = tokens_->StartSession(token_, 100).value();
  EXPECT_EQ(tokens_->ResumeSession(session, 99)->name, "ci");
  EXPECT_FALSE(tokens_->ResumeSession(session, 100).ok());
  EXPECT_FALSE(tokens_->ResumeSession("9" + session, 100).ok());
  EXPECT_FALSE(tokens_->Authenticate("Bearer " + session).ok());
  Replace("");
  EXPECT_FALSE(tokens_->ResumeSession(session, 99).ok());
}

}  // namespace
}  // namespace scrutineer::access
