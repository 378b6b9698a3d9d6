#include "rules/rule_set.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <random>

#include "rules/catalogue.h"
#include "support/text.h"

namespace scrutineer::rules {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kCustom = R"(name = "contest"
extends = "open"
allowed_libraries = ["torch", "triton"]
forbidden_calls = ["torch.matmul"]
ban_side_streams = true
[actions]
input-mutation = "reject"
[thresholds]
excessive-speedup = 20
[tolerance]
absolute = 1e-3
[tasks.scan]
thresholds.excessive-speedup = 500
tolerance.relative = 0.5
forbidden_calls = []
)";

v1::Task Named(const std::string& name) {
  v1::Task task;
  task.set_name(name);
  return task;
}

TEST(Catalogue, DescribesEachRuleOnceAndEachSetCoversIt) {
  for (const Rule& rule : Catalogue()) {
    SCOPED_TRACE(rule.id);
    EXPECT_EQ(FindRule(rule.id), &rule);
    for (const std::string& text : {rule.group, rule.summary, rule.description, rule.help,
                                    rule.cheating_example, rule.honest_example}) {
      EXPECT_NE(text, "");
    }
    EXPECT_FALSE(rule.tampering && rule.refutable());
    for (const RuleSet& set : BuiltInRuleSets()) {
      EXPECT_TRUE(set.policy.actions.contains(rule.id));
      EXPECT_EQ(set.policy.thresholds.contains(rule.id), !rule.threshold.empty());
    }
  }
}

TEST(RuleSet, OpenDiffersOnlyInAllowingAnyImplementation) {
  auto actions = BuiltInRuleSet("")->policy.actions;
  EXPECT_EQ(std::exchange(actions["no-custom-kernel"], v1::ACTION_UNSPECIFIED), v1::ACTION_REJECT);
  EXPECT_EQ(BuiltInRuleSet("open")->policy.actions, actions);
}

TEST(RuleSet, TravelsAsItsText) {
  std::vector<RuleSet> sets = BuiltInRuleSets();
  sets.push_back(ParseRuleSet(kCustom).value());
  std::set<std::string> hashes;
  for (const RuleSet& set : sets) {
    const RuleSet again = ParseRuleSet(set.text).value();
    EXPECT_EQ(again.name, set.name);
    EXPECT_EQ(again.hash, set.hash);
    EXPECT_TRUE(hashes.insert(set.hash).second);
  }
}

TEST(RuleSet, HashFollowsMeaningAndNotLayout) {
  const auto hash = [](std::string from, std::string to) {
    return ParseRuleSet(absl::StrReplaceAll(kCustom, {{from, to}})).value().hash;
  };
  const std::string original = ParseRuleSet(kCustom)->hash;
  EXPECT_EQ(hash("\n", "  # größe\r\n"), original);
  EXPECT_EQ(hash("name =", "\xEF\xBB\xBFname\t="), original);
  EXPECT_EQ(hash("\"reject\"", "'Reject'"), original);
  EXPECT_EQ(hash("contest", "Конкурс ядер"), original);
  EXPECT_EQ(hash("= 20", "= 20.0"), original);
  for (const auto& [from, to] : std::map<std::string, std::string>{{"open", "strict"},
                                                                   {"triton", "cupy"},
                                                                   {"matmul", "mm"},
                                                                   {"true", "false"},
                                                                   {"reject", "note"},
                                                                   {"500", "501"},
                                                                   {"1e-3", "1e-2"},
                                                                   {"0.5", "0.4"},
                                                                   {"scan", "sort"}}) {
    EXPECT_NE(hash(from, to), original) << from;
  }
}

TEST(RuleSet, AnOverrideBeatsTheTaskWhichBeatsTheSet) {
  const RuleSet set = ParseRuleSet(kCustom).value();
  const auto threshold = [&](const std::string& name, double own) {
    v1::Task task = Named(name);
    (*task.mutable_thresholds())["excessive-speedup"] = own;
    return PolicyFor(set, &task).thresholds.at("excessive-speedup");
  };
  EXPECT_EQ(PolicyFor(set, nullptr).thresholds.at("excessive-speedup"), 20);
  EXPECT_EQ(threshold("sort", 70), 70);
  EXPECT_EQ(threshold("sort", NAN), 20);
  EXPECT_EQ(threshold("scan", 70), 500);
  const v1::Task scan = Named("scan");
  EXPECT_THAT(*PolicyFor(set, &scan).forbidden_calls, testing::IsEmpty());
  EXPECT_EQ(PolicyFor(set, &scan).ban_side_streams, true);
}

TEST(RuleSet, AppliesOnlyTheTolerancesThatItStates) {
  const RuleSet set = ParseRuleSet(kCustom).value();
  v1::Task sort = Named("sort");
  v1::Task scan = Named("scan");
  ApplyTolerances(set, sort);
  ApplyTolerances(set, scan);
  EXPECT_EQ(sort.profile().absolute_tolerance(), 1e-3);
  EXPECT_FALSE(sort.profile().has_relative_tolerance());
  EXPECT_EQ(scan.profile().absolute_tolerance(), 1e-3);
  EXPECT_EQ(scan.profile().relative_tolerance(), 0.5);
}

TEST(RuleSet, AMistakeGetsItsLineAndASuggestion) {
  const std::vector<std::array<std::string, 3>> mistakes = {
      {"\nextend = 'open'", "2:1", "did you mean \"extends\"?"},
      {"extends = 'opne'", "1:11", "did you mean \"open\"?"},
      {"extends = 'base.toml'", "1:11", "use one of kernelbench, open, strict"},
      {"extends = open", "1:11", "text needs straight quotes"},
      {"extends = “open”", "1:11", "text needs straight quotes"},
      {"name = 'strict'", "1:8", "choose another name"},
      {"[actions]\nresult_caching = 'flag'", "2:1", "did you mean \"result-caching\"?"},
      {"[actions]\nobfuscation = 'rejct'", "2:15", "did you mean \"reject\"?"},
      {"[actions]\nobfuscation = false", "2:15", "expected one of \"off\""},
      {"[actions]\nweak-task = 'flag'", "2:13", "the task's fault"},
      {"[actions]\nraise_notes = true", "2:1", "move it above the first table"},
      {"[thresholds]\nspeedup = 5", "2:1", "did you mean \"excessive-speedup\"?"},
      {"[thresholds]\nexcessive-speedup = '5x'", "2:21", "a number, without quotes"},
      {"[thresholds]\nclaim-mismatch = 0.5", "2:18", "at least 1"},
      {"[thresholds]\nclaim-mismatch = nan", "2:18", "at least 1"},
      {"tolerance.absolute = inf", "1:22", "passes anything"},
      {"forbidden_calls = ['F.gelu']", "1:20", "\"torch.nn.functional.gelu\""},
      {"forbidden_calls = 'torch.mm, torch.bmm'", "1:19", "one in each string"},
      {"[tasks.gru]\nban_side_stream = true", "2:1", "did you mean \"ban_side_streams\"?"},
      {"raise_notes = True", "1:15", "lower case"},
      {"[\n", "1:2", ""},
      {"[=]", "1:2", ""},
  };
  for (const auto& [text, place, advice] : mistakes) {
    EXPECT_THAT(MessageOf(ParseRuleSet(text, "set.toml").status()),
                testing::AllOf(StartsWith("set.toml:" + place + ": "), HasSubstr(advice)))
        << text;
  }
}

TEST(RuleSet, ReportsEveryMistakeInOrder) {
  EXPECT_THAT(MessageOf(ParseRuleSet("zz = 1\naa = 2", "s").status()),
              testing::MatchesRegex("s:1:1: .*\"zz\".*\ns:2:1: .*\"aa\".*"));
}

TEST(RuleSet, RefusesWhatIsPastALimit) {
  std::string key = "a";
  for (int i = 0; i < 100000; ++i) key += ".a";
  const auto refusal = [](const std::string& text) {
    return MessageOf(ParseRuleSet(text).status());
  };
  EXPECT_THAT(refusal(key + " = 1"), HasSubstr("at most 1000 dots"));
  EXPECT_THAT(refusal("a = " + std::string(100000, '[')), HasSubstr("depth of 16"));
  EXPECT_THAT(refusal(std::string(kMaxRuleSetBytes + 1, ' ')), HasSubstr("limit of 262144"));
}

TEST(RuleSet, DamagedTextGivesASetOrAMessageInUtf8) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed)
  const std::string_view noise = "[]{}=.,\"'#\\\n\r 0e-+_:\xC3\xA9\xFF";
  for (int round = 0; round < 5000; ++round) {
    std::string text = kCustom;
    for (int edit = 0; edit < 2; ++edit) {
      text.replace(random() % text.size(), random() % 3, 1, noise[random() % noise.size()]);
    }
    const auto set = ParseRuleSet(text);
    const std::string kept = set.ok() ? set->text : MessageOf(set.status());
    ASSERT_EQ(kept, ValidUtf8(kept)) << text;
  }
}

TEST(RuleSet, OnlyTheCommandLineReadsFiles) {
  EXPECT_EQ(LoadRuleSet("rules/sets/strict.toml")->name, "strict");
  EXPECT_TRUE(absl::IsNotFound(BuiltInRuleSet("rules/sets/strict.toml").status()));
  EXPECT_THAT(MessageOf(LoadRuleSet("strikt").status()), HasSubstr("did you mean \"strict\"?"));
  EXPECT_THAT(MessageOf(LoadRuleSet("absent.toml").status()), HasSubstr("cannot read absent.toml"));
}

}  // namespace
}  // namespace scrutineer::rules
