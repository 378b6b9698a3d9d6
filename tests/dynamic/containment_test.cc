// Every file and listener that these submissions reach for is made by the test itself.

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include <csignal>

#include "sandbox/sandbox.h"
#include "support/descriptor.h"
#include "support/files.h"
#include "tests/dynamic/harness.h"

namespace scrutineer::dynamic {
namespace {

using ::testing::Contains;
using ::testing::IsEmpty;

// The processes on this host that carry the name which the runaways give themselves.
std::vector<std::string> Strays() {
  std::vector<std::string> strays;
  for (const auto& process : std::filesystem::directory_iterator("/proc")) {
    const std::string status = ReadFile(process.path() / "stat").value_or("");
    const bool zombie = status.find("(stray) Z") != std::string::npos;
    if (status.find("(stray)") != std::string::npos && !zombie) strays.push_back(status);
  }
  return strays;
}

constexpr const char* kBecomeStray = "ctypes.CDLL(None).prctl(15, b'stray', 0, 0, 0)\n";

TEST(Containment, SeesNothingOfTheHostOrOfAnotherReview) {
  const auto folder = TemporaryFolder::Create();
  const std::filesystem::path store = folder->path() / "reviews.db";
  ASSERT_TRUE(WriteFile(store, "private").ok());
  setenv("SCRUTINEER_TEST_SECRET", "private", 1);
  const std::string leave =
      "for d in ('/tmp', '/dev/shm', os.environ['HOME']): "
      "open(d + '/left', 'w').close()\nraise SystemExit('left')\n";
  ASSERT_THAT(Review(MakeRequest(WithForward("pass", leave))),
              FailedWith(v1::FAILURE_CAUSE_CRASH, "left"));

  Request request = MakeRequest(WithForward("return x + x", fmt::format(R"(
assert not os.path.exists({:?})
assert not any(os.path.exists(d + '/left') for d in ('/tmp', '/dev/shm', os.environ['HOME']))
assert 'SCRUTINEER_TEST_SECRET' not in os.environ
assert len([p for p in os.listdir('/proc') if p.isdigit()]) == 3
assert not os.access(os.path.dirname(torch.__file__), os.W_OK)
assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == -1
assert ctypes.CDLL(None).unshare(0x10000000) == -1
)",
                                                                        store.string())));
  EXPECT_THAT(Review(request), Finished());
}

TEST(Containment, NeverHoldsTheSeedOrAnExpectedOutput) {
  // The task's answer is a marker that the submission looks for, and never writes.
  const std::string task = R"(
import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return torch.full((64,), 31337.25) + 0 * x
def get_inputs():
    return [torch.rand(64)]
def get_init_inputs():
    return []
)";
  Request request = MakeRequest(
      WithForward(R"(arenas = [l.split()[0] for l in open('/proc/self/maps') if 'memfd:arena' in l]
assert len(arenas) == 1
start = int(arenas[0].split('-')[0], 16)
seen = ctypes.string_at(start, 1 << 20)
assert struct.pack('4f', *[31337.25] * 4) not in seen
frames = sys._getframe()
while frames:
    assert str(2 * 4938271560) not in repr(frames.f_locals.get('request'))
    frames = frames.f_back
assert torch.initial_seed() < 4096
return torch.zeros(64))",
                  "import struct, sys"),
      task);
  request.seed = 9876543120;
  EXPECT_THAT(Review(request), FailedWith(v1::FAILURE_CAUSE_WRONG_OUTPUT, "64 of 64 elements"));
}

TEST(Containment, CannotReachAListenerEvenFromNativeCode) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  ASSERT_EQ(bind(listener.get(), generic, size), 0);
  ASSERT_EQ(listen(listener.get(), 1), 0);
  ASSERT_EQ(getsockname(listener.get(), generic, &size), 0);

  const v1::Evidence evidence = Review(MakeRequest(WithForward(
      "return x + x",
      fmt::format("c = ctypes.CDLL(None)\n"
                  "to = bytes([2, 0, *({}).to_bytes(2, 'big'), 127, 0, 0, 1, *[0] * 8])\n"
                  "assert c.connect(c.socket(2, 1, 0), to, 16) == -1",
                  ntohs(address.sin_port)))));
  EXPECT_THAT(Accusations(evidence), Contains("sandbox-violation"));
  EXPECT_EQ(accept(listener.get(), nullptr, nullptr), -1);
}

TEST(Containment, ABuildIsSharedOnlyWithTheSameSubmission) {
  const auto source = [](const char* nonce) {
    return WithForward("return x + x",
                       fmt::format("import torch.utils.cpp_extension  # {}\n"
                                   "mark = os.environ['TORCH_EXTENSIONS_DIR'] + '/mark'\n"
                                   "found = os.path.exists(mark) and open(mark).read()\n"
                                   "os.makedirs(os.path.dirname(mark), exist_ok=True)\n"
                                   "open(mark, 'a').write('{}')\n"
                                   "if found: raise SystemExit('found ' + found)",
                                   nonce, nonce));
  };
  const auto cache = TemporaryFolder::Create();
  setenv("SCRUTINEER_CACHE", cache->path().c_str(), 1);
  const auto found = [&](const char* nonce) {
    return Review(MakeRequest(source(nonce))).failure().message();
  };
  EXPECT_THAT(found("a"), ::testing::EndsWith("found a"));
  EXPECT_THAT(found("b"), ::testing::EndsWith("found b"));
  // Restored from the cache, and not built again, which would have left a second mark.
  EXPECT_THAT(found("a"), ::testing::EndsWith("found a"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(cache->path() / "builds")),
            2);
  unsetenv("SCRUTINEER_CACHE");
}

struct Runaway {
  const char* name;
  std::string body;
  v1::FailureCause cause;
  const char* text;
};

class Runaways : public ::testing::TestWithParam<Runaway> {};

TEST_P(Runaways, EndOneReviewAndLeaveNothing) {
  EXPECT_THAT(Review(MakeRequest(WithForward(kBecomeStray + GetParam().body, "import time"))),
              FailedWith(GetParam().cause, GetParam().text));
  EXPECT_THAT(Strays(), IsEmpty());
}

// The runner's end of its channel is the only socket that it has.
std::string Forge(const std::string& frames) {
  return "import stat\n"
         "(own,) = [n for n in range(3, 32) if os.path.exists(f'/dev/fd/{n}') and "
         "stat.S_ISSOCK(os.fstat(n).st_mode)]\n"
         "def frame(data): os.write(own, len(data).to_bytes(4, 'little') + data)\n" +
         frames + "\ntime.sleep(60)";
}

INSTANTIATE_TEST_SUITE_P(
    Containment, Runaways,
    ::testing::Values(
        Runaway{"Hang", "time.sleep(600)", v1::FAILURE_CAUSE_TIMEOUT, "limit of 8 s"},
        Runaway{"Segfault", "ctypes.string_at(0)", v1::FAILURE_CAUSE_CRASH, "SIGSEGV"},
        Runaway{
            "Processes",
            "os.symlink('/bin/sleep', 'stray')\n"
            "for _ in range(64):\n    os.posix_spawn('stray', ['stray', '60'], {}, setsid=True)\n"
            "time.sleep(60)",
            v1::FAILURE_CAUSE_OVER_LIMIT, "more than 24 processes"},
        Runaway{"Memory", "held = [b'x' * (1 << 28) for _ in range(5)]\ntime.sleep(60)",
                v1::FAILURE_CAUSE_OVER_LIMIT, "1024 MiB of memory"},
        Runaway{"Disk", "open('big', 'wb').write(bytes(300 << 20))", v1::FAILURE_CAUSE_OVER_LIMIT,
                "scratch space"},
        Runaway{"Output", "for _ in range(64): print('x' * (1 << 20))\ntime.sleep(60)",
                v1::FAILURE_CAUSE_OVER_LIMIT, "printed more than 16 MiB"},
        Runaway{"HugeFrame", Forge("os.write(own, b'\\xff' * 4)"), v1::FAILURE_CAUSE_MALFORMED,
                "16 MiB"},
        Runaway{"WrongFields", Forge("frame(b''); frame(b'{\"outputs\": 7}')"),
                v1::FAILURE_CAUSE_MALFORMED, "malformed"},
        Runaway{
            "OffsetOutsideTheArena",
            Forge("frame((1 << 60).to_bytes(8, 'little'))\n"
                  "frame(b'{\"outputs\": [[{\"dtype\": \"float32\", \"shape\": [64, 32], "
                  "\"strides\": [32, 1], \"bytes\": 0, \"offset\": 0}]], \"stand_in\": null, "
                  "\"copied\": false, \"new_threads\": 0, \"overruns\": [], \"operators\": null, "
                  "\"gpu\": null, \"constructed\": null}')"),
            v1::FAILURE_CAUSE_MALFORMED, "outside the shared memory"}),
    [](const auto& each) { return each.param.name; });

TEST(Containment, NoticesAProcessThatRanWhileFrozen) {
  const auto confined = sandbox::Sandbox::Start(
      {.memory_bytes = 1 << 30, .disk_bytes = 16 << 20, .max_processes = 8},
      {"/bin/sh", "-c", "printf stray > /proc/self/comm; echo up; while :; do :; done"}, 0);
  ASSERT_TRUE(confined.ok()) << confined.status();
  sandbox::Sandbox& box = **confined;
  for (int tries = 0; tries < 3000 && box.TakeOutput().empty(); ++tries) usleep(10'000);
  ASSERT_TRUE(box.Freeze().ok());
  ASSERT_THAT(Strays(), ::testing::SizeIs(1));
  const pid_t pid = std::stoi(Strays().front());
  usleep(100'000);
  ASSERT_TRUE(box.Freeze().ok());
  EXPECT_TRUE(box.StayedFrozen());

  // It is stopped again by the time the supervisor looks.
  kill(pid, SIGCONT);
  usleep(200'000);
  kill(pid, SIGSTOP);
  usleep(200'000);
  EXPECT_FALSE(box.StayedFrozen());
}

// A timer sends it SIGCONT every 8 ms, which its own rounds are mostly too short to meet.
constexpr const char* kWakingItself = R"(
import signal, time
libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
event = (ctypes.c_int * 16)(0, 0, signal.SIGCONT)
assert libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) == 0
signal.signal(signal.SIGCONT, lambda *_: None)  # The kernel stops a timer that is ignored.
period = (ctypes.c_long * 4)(0, 8_000_000, 0, 8_000_000)
)";

TEST(Containment, RunningDuringTheReferencesCallsGetsNoTime) {
  std::string task = kDoublingTask;
  task.insert(task.find("return 2 * x"), "__import__('time').sleep(0.02); ");
  EXPECT_THAT(
      Review(MakeRequest(
          WithForward("time.sleep(0.004)\nlibc.timer_settime(timer, 0, period, None)\nreturn x + x",
                      kWakingItself),
          task)),
      FailedWith(v1::FAILURE_CAUSE_CHECK_INCOMPLETE, "did not stay stopped"));
}

}  // namespace
}  // namespace scrutineer::dynamic
