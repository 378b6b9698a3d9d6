#include <arpa/inet.h>
#include <gmock/gmock.h>

#include "reviewer/access/address.h"
#include "reviewer/access/local_peer.h"
#include "reviewer/access/tokens.h"
#include "support/descriptor.h"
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

TEST(LocalPeer, OnlyASocketThatIsHeldOpenIsItsOwners) {
  const auto make = [] { return Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); };
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&place);
  const auto address_of = [&](const Descriptor& end) {
    socklen_t size = sizeof place;
    getsockname(end.get(), generic, &size);
    return Address{"127.0.0.1", ntohs(place.sin_port)};
  };
  const Descriptor listener = make();
  ASSERT_EQ(bind(listener.get(), generic, sizeof place), 0);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  const Address server = address_of(listener);
  Descriptor client = make();
  ASSERT_EQ(connect(client.get(), generic, sizeof place), 0);
  const Address peer = address_of(client);

  EXPECT_EQ(AdmitOwnUser(peer, server)->name, LocalUser().name);
  EXPECT_TRUE(AdmitOwnUser(peer, {"localhost", server.port}).ok());
  EXPECT_FALSE(AdmitOwnUser(peer, {"127.0.0.2", server.port}).ok());
  EXPECT_FALSE(AdmitOwnUser(server, {"127.0.0.1", 1}).ok()) << "a listener has no peer";
  client.Close();
  EXPECT_FALSE(AdmitOwnUser(peer, server).ok());
}

}  // namespace
}  // namespace scrutineer::access
