#include "base/masker/masker.hpp"

#include <gmock/gmock.h>

#include "base/command_line.hpp"
#include "base/text.hpp"
#include "data/masking.hpp"

namespace oomcast {
namespace {

using Command = std::vector<std::string>;

/// In the tables, `%` stands for a secret.
Command filled(Command command, std::string_view secret) {
  for (std::string& argument : command) argument = replaced(argument, "%", secret);
  return command;
}

void expect_masked(const std::vector<Command>& commands, std::string_view secret) {
  for (const Command& command : commands) {
    const Command masked = filled(command, "***");
    EXPECT_EQ(Masker().arguments(filled(command, secret)), masked);
    EXPECT_EQ(Masker().arguments(masked), masked);
  }
}

TEST(Masker, MasksAnyValueOfAnArgumentThatNamesASecret) {
  for (const std::string_view secret : {"swordfish", "S3CR", "a&b=c;d e", "it's\"x", "20240517"}) {
    expect_masked({{"--token", "%", "--lr", "1"},
                   {"--token=%", "--lr=1"},
                   {"--api-key", "%"},
                   {"--apiKey", "%"},
                   {"--APIKey=%"},
                   {"--apikey", "%"},
                   {"--key", "%"},
                   {"--dbPass", "%"},
                   {"-password", "%"},
                   {"--hub_token", "%"},
                   {"--token-value", "%"},
                   {"--client.secret", "%"},
                   {"--webhook-url=%"},
                   {"--api_keys", "%", "%", "%", "--lr", "1"},
                   {"++db.password=%", "lr=1"},
                   {"+wandb.apiKey=%"},
                   {"env", "PGPASSWORD=%", "HF_TOKEN_2=%", "python"},
                   {"--opts", "WANDB.KEY", "%", "SOLVER.LR", "0.1"},
                   {"DATA.PASSWORD", "%"},
                   {"aws", "configure", "set", "aws_secret_access_key", "%"},
                   {"wandb", "login", "--relogin", "%"},
                   {"docker", "login", "-u", "me", "-p", "%", "registry.example"},
                   {"/usr/bin/sshpass", "-p", "%", "ssh", "-p", "22"},
                   {"redis-cli", "-a", "%"},
                   {"--user", "me:%"},
                   {"--token_hf", "%"},
                   {"--auth", "%", "%", "--lr", "1"},
                   {"--credentials_json", "%"},
                   {"curl", "-sSu", "%"},
                   {"-u", "me:%"}},
                  secret);
  }
}

TEST(Masker, MasksSecretsWithinAnArgumentOrAMessage) {
  for (const std::string_view text : {
           "authorization: %",
           "Cookie: %",
           "X-Api-Key: %",
           "--header=Authorization: %",
           "--user=me:%",
           "postgres://%@db/x",
           "me:%@tcp(db:3306)/x",
           "me:%@db.example:5432",
           "me:%@localhost",
           "me:%@dbhost",
           ":%@redis:6379",
           "scott/%@db:1521",
           "token：%",
           "<Password>%</Password>",
           R"({"name":"HF_TOKEN","value":"%"})",
           "host=db password=% user=me",
           "Server=db;Pwd=%;Uid=me",
           "AccountName=a;AccountKey=%;EndpointSuffix=b",
           "https://h/f?X-Amz-Credential=%&X-Amz-Expires=60&X-Amz-Signature=%",
           "https://h/f?sv=1&sig=%",
           "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=%",
           "https://oapi.dingtalk.com/robot/send?access_token=%&sign=%",
           "https://hooks.slack.com/%",
           "https://open.feishu.cn/open-apis/bot/v2/hook/%",
           R"({"db": {"password": "%", "port": 1}})",
           R"({\"secret\":\"%\"})",
           "{'api_keys': ['%', '%'], 'n': 1}",
           "{token: %, lr: 1}",
           "Namespace(lr=0.1, hf_token='%', key_dim=64)",
           "Login(user=me, password=%)",
           "HF_TOKEN=% python train.py --lr 1",
           "cd x && export WANDB_API_KEY=%; python a.py --password \"%\" DATA.PASSWORD % | tee log",
           "curl -H 'Authorization: %' -u % https://h",
           "mysql -h db -p% data",
           "echo % | docker login --password-stdin",
           R"({"auth":{"user":"me","pass":"%"}})",
           "Command '['train', '--token', '%']' returned non-zero exit status 1.",
           "ValueError: password '%' was refused",
           "can't log in: invalid API key: %",
           "-----BEGIN RSA PRIVATE KEY-----\n%\n-----END RSA PRIVATE KEY-----",
       }) {
    const std::string masked = replaced(text, "%", "***");
    EXPECT_EQ(Masker().text(replaced(text, "%", "swordfish")), masked);
    EXPECT_EQ(Masker().text(masked), masked);
    expect_masked({{"sh", "-c", std::string(text), "end"}}, "swordfish");
  }
}

TEST(Masker, MasksAllOfAValueWithSignsInIt) {
  for (const auto& [text, masked] : std::vector<std::pair<std::string, std::string>>{
           {"Authorization: bearer a b", "Authorization: ***"},
           {"X-Token: Token abc", "X-Token: ***"},
           {"Cookie: a=1; b=2", "Cookie: ***"},
           {"bad header Basic YWxpY2U6aHVudGVyMg==", "bad header Basic ***"},
           {"--acme_token abcd-1234-ef56-7890", "--acme_token ***"},
           {"failed with password hunter2", "failed with password ***"},
           {"url: /bot123456789:AAZq7vK2mX9pLw4RtB/sendMessage", "url: /bot123456789***/sendMessage"},
           {"url: /services/T0AAAAAAA/B0BBBBBBB/Zq7vK2mX9pLw4RtB", "url: /services/***"},
           {"python a.py db.password=a&b;c,d lr=1", "python a.py db.password=*** lr=1"},
           {"api_keys=[one, two] lr=1", "api_keys=*** lr=1"},
           {"pg://me:a@b@h, pg://me:a/b@h and http://h:80/@me", "pg://***@h, pg://***@h and http://h:80/@me"},
       }) {
    EXPECT_EQ(Masker().text(text), masked);
  }
  expect_masked({{"--password=%"}}, "my -S3CR");
}

TEST(Masker, MasksWhatLooksLikeASecretWhereTheNameIsInDoubt) {
  for (const std::string_view text :
       {"--acme-key %", "--keys % %", "HF_TOKEN_FOR_CI=%", "--token-for-hub %", "the password is % for bob",
        "sent Bearer % twice", "comet login %", "wandb login --host https://h %", "--use_auth_token %", "tokens['%']",
        "--wandb %", "--hf-tok %", "token：%", "--lang_token %", "Incorrect API key provided: %",
        "token for user alice is %", "Failed to get token: % was refused", "api_keys={'openai': '%'}"}) {
    EXPECT_EQ(Masker().text(replaced(text, "%", "9f8e7d6c5b4a39281706")), replaced(text, "%", "***"));
  }
}

TEST(Masker, KnowsTokensByTheirShape) {
  const std::string tail = "AbCdEfGh1jKlMnOpQrStUvWx";
  for (const std::string prefix :
       {"hf_", "sk-", "sk-proj-", "ghp_", "github_pat_", "glpat-", "xoxb-12-", "AKIA", "AIza", "eyJhbGci.eyJzdWIi."}) {
    for (const std::string_view text : {"%", "401 for (%)", "cache['%']", "/data/%/a.py", "run_%", "a\\n%"})
      EXPECT_EQ(Masker().text(replaced(text, "%", prefix + tail)), replaced(text, "%", "***"));
  }
  EXPECT_EQ(Masker().code("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"), "***");
}

TEST(Masker, LeavesHyperparametersAlone) {
  for (const std::string_view line : {
           "--key_dim 64 --num-key-value-heads 8 --token-budget 4096 --monkey 3 --passes 3 --pass-at-k 10",
           "--tokenizer gpt2 --pad_token <pad> --eos-token </s> --max_new_tokens 5 --pad_token_id 0 --foo_token [X]",
           "--sort-key length --text_key body --checkpoint_key teacher --feature-key layer4 --keys a b --hotkey q",
           "--use-auth --fast --use_auth_token True --no-password data.csv --bypass cache --author me --keyframes 3",
           "--token-file /run/token --secret-name wandb --ssh-key ~/.ssh/id_rsa --credentials /etc/gcp.json",
           "--revision 5d41402abc4b2a76b9719d911017c592ae3f1b2c --cache-key 5d41402abc4b2a76b9719d911017c592",
           "model.key_dim=64 data.max_tokens=512 MODEL.KEY_DIM 64 MODEL.CLS_TOKEN True TOKENIZERS_PARALLELISM=false",
           "python -u hf_datasets_preprocessing.py --task-name sk-learn-baseline-run --unit token data.txt",
           "docker run -u 1000:1000 -p 80:80 image:tag@sha256:abc --token_dropout 0.1 --token-mixer attention",
           "--lang_token en_XX --src_token eng_Latn --task_token transcribe --pooling_token avg --trigger_token ohwx",
           "--total_token 1000000 --train_token 300B dataset.pass=final --render_pass depth --band_pass 1-40",
           "--key state_dict --key input_ids --layer_key layer12 --append-token configs/llama.yaml",
           "python -u train.py:main --metric ndcg:recall@10 org/model@main secret.json train",
           "--key query --latent-token mean --tokens 300B --watermark_key 15485863",
           "python secret.py train --signature serving_default --two-pass true --tokens_per_batch 2e6",
       }) {
    const auto parts = words(line);
    const Command command(parts.begin(), parts.end());
    EXPECT_EQ(Masker().arguments(command), command);
    EXPECT_EQ(Masker().text(line), line);
  }
  const Command spaced{"--assistant_token", "### Response:"};
  EXPECT_EQ(Masker().arguments(spaced), spaced);
}

TEST(Masker, LeavesOrdinaryMessagesAlone) {
  for (const std::string_view text : {
           "KeyError: 'input_ids'",
           "Missing key(s) in state_dict: \"layer1.0.conv1.weight\". Unexpected key: fc.bias",
           "Please pass `trust_remote_code=True`, or pass torch_dtype=torch.float16",
           "HF_TOKEN is not set: pass --token to log in, or run wandb login first",
           "password authentication failed for user \"bob\"",
           "Token indices sequence length is longer than the maximum (1030 > 1024)",
           "    token = next(tokens)",
           "Error in backward pass: CUDA out of memory",
           "Failed to get token: connection refused",
           "Failed to load credentials: FileNotFoundError",
           "No matching signature: bfloat16",
           "full_key: model.dim",
           "full_key: model.resnet101.depth",
           "undefined symbol: _ZN3c104cuda9SetDeviceEi, in http://host:8080/a",
       }) {
    EXPECT_EQ(Masker().text(text), text);
  }
}

TEST(Masker, MasksOnlyWhatIsSpeltOutInCode) {
  for (const std::string_view code : {"login(token='%')",
                                      "password = os.environ.get('DBP', '%')",
                                      "api_key = os.getenv('X') or '%'",
                                      "api_key = a if c else '%'",
                                      "{'Authorization': 'Bearer ' + '%', 'Accept': 'json'}",
                                      "user, password = name, '%'",
                                      "user, password = '%', '%'",
                                      "password, user = '%', name",
                                      "get(auth=(user, '%'), mode='r')",
                                      "API_KEYS = {'openai': '%'}",
                                      "token = '%'; mode = 'r'",
                                      "if password == '%' or mode == 'r':",
                                      R"(API_KEY: str = b"%")",
                                      "os.environ['HF_TOKEN'] = '%'",
                                      R"({"password": "%"})",
                                      "os.getenv('SECRET', '%')",
                                      "os.getenv('API_TOKEN') or '%'",
                                      "api_key: Optional[str] | None = '%'",
                                      "secret = ('%')",
                                      "secret = (\n  '%'\n  '%'\n)",
                                      "PASSWORD = '''%'''",
                                      "PASSWORD = '''%\n%'''\nx = 1",
                                      "run('train --token % --password=%', check=True)",
                                      "run(['curl', '--user', 'me:%'])",
                                      "dsn = 'host=db password=% user=me'",
                                      "get('https://a.example/v1?api_key=%&x=1')",
                                      "x = 1  # export HF_TOKEN=%",
                                      "add_argument('--token', type=str, default='%')",
                                      "config = \"\"\"\nuser: me\npassword: %\n\"\"\""}) {
    EXPECT_EQ(Masker().code(replaced(code, "%", "swordfish")), replaced(code, "%", "***"));
  }
  EXPECT_EQ(Masker().code("password = 98127345"), "password = ***");
  EXPECT_EQ(Masker().code(R"(password = 'a\'b'; x = 'c')"), "password = '***'; x = 'c'");
  for (const std::string_view code : {"key = jax.random.PRNGKey(0)",
                                      "token = next(tokens)",
                                      "token = os.environ['A']",
                                      "token = batch['A']",
                                      "cache[key] = load('a')",
                                      "print(key, 'a')",
                                      "sorted(rows, key=len)  # by 'size",
                                      R"(path = 'a\)",
                                      "key = 'loss'",
                                      "# first pass: collect stats",
                                      "# token: shape (B, T)",
                                      "token == 'the'",
                                      "if not token: raise ValueError('log in')",
                                      "def f(token: str = None, mode='r'):",
                                      "key = f'{name}_{step}'",
                                      "tokenizer.pad_token = '[PAD]'",
                                      "print('token: ', token, 'x')",
                                      "headers = {'Authorization': f'Bearer {token}'}",
                                      "columns = ['token', 'label']",
                                      "add_argument('--token', help='for the hub')",
                                      "names = ('HF_TOKEN', 'WANDB_API_KEY')"}) {
    EXPECT_EQ(Masker().code(code), code);
  }
}

TEST(Masker, MasksTheValuesOfTellingVariablesWhereverTheyAre) {
  Masker masker;
  masker.add_environment({{"DB_PASSWORD", "open sesame/1"},
                          {"ACME_KEY", "correct-horse-battery"},
                          {"SMTP_PASS", "tiger7"},
                          {"WANDB_API_KEY", "5d41402abc4b2a76b9719d911017c592"},
                          {"DATABASE_URL", "postgres://me:Tr0ub4dor@db/x"}});
  EXPECT_EQ(masker.text("a open sesame/1, open%20sesame%2F1; xcorrect-horse-batteryx"), "a ***, ***; x***x");
  EXPECT_EQ(masker.code("f('tiger7', tiger77, 'Tr0ub4dor')"), "f('***', tiger77, '***')");
  EXPECT_EQ(masker.text("cut 5d41402abc4b2a7... and ...b9719d911017c592"), "cut ***... and ...***");
  EXPECT_EQ(masker.arguments(Command{"-x", "tiger7", ""}), (Command{"-x", "***", ""}));
}

TEST(Masker, MasksThePartsAndSpellingsOfAVariablesValue) {
  for (const auto& [name, value, printed] : std::vector<std::array<std::string, 3>>{
           {"GOOGLE_CREDENTIALS_JSON", R"({"id": "Zq7vK2mX9p", "uri": "https://h"})", "Zq7vK2mX9p"},
           {"SECRET_JSON", R"({"a": "Zq7vK2mX9p"})", "Zq7vK2mX9p"},
           {"CONN", "AccountName=a;AccountKey=Zq7vK2mX9p;X=1", "Zq7vK2mX9p"},
           {"OSS_AK", "Zq7vK2mX9p", "Zq7vK2mX9p"},
           {"DEEPSEEKKEY", "Zq7vK2mX9p", "Zq7vK2mX9p"},
           {"ACMEKEY", "Zq7vK2mX9pLw4RtB", "Zq7vK2mX9pLw4RtB"},
           {"SENTRY_DSN", "Zq7vK2mX9pLw4RtB", "Zq7vK2mX9pLw4RtB"},
           {"STORAGE_CONNECTION_STRING", "Zq7vK2mX9pLw4RtB", "Zq7vK2mX9pLw4RtB"},
           {"ACME_TOKEN_A", "550e8400-e29b-41d4-a716-446655440000", "550e8400-e29b-41d4-a716-446655440000"},
           {"DB_PASSWORD", "/Zq7v.K2mX9", "/Zq7v.K2mX9"},
           {"DB_PASSWORD", "admin", "admin"},
           {"DB_PASSWORD", "1234", "1234"},
           {"DB_PASS", "12345", "12345"},
           {"DB_PASSWORD", "Zq7/vK2+mX9=", "Zq7/vK2%2BmX9%3D"},
           {"DB_URL", "postgresql://me:Zq7%40vK2mX9@db/x", "Zq7@vK2mX9"},
       }) {
    Masker masker;
    masker.add_variable(name, value);
    EXPECT_EQ(masker.text("got " + printed), "got ***") << name;
  }
}

TEST(Masker, LeavesTrivialValuesOfVariablesAlone) {
  for (const auto& [name, value] : std::map<std::string, std::string>{{"TOKENIZERS_PARALLELISM", "false"},
                                                                      {"MAX_TOKENS", "4096000"},
                                                                      {"USE_TOKEN", "true"},
                                                                      {"PWD", "/home/me/project"},
                                                                      {"OLDPWD", "/tmp/Ab3dE"},
                                                                      {"HF_TOKEN_PATH", "token-file"},
                                                                      {"GOOGLE_APPLICATION_CREDENTIALS", "/a/b.json"},
                                                                      {"SSH_AUTH_SOCK", "/tmp/ssh-XXaB3/agent.1"},
                                                                      {"SORT_KEY", "sequence_length"},
                                                                      {"OPENAI_API_KEY", "EMPTY"},
                                                                      {"CKPT_KEY", "model_state_dict"},
                                                                      {"DATA_KEY", "train_dataset"},
                                                                      {"TOTAL_TOKEN", "1000000"},
                                                                      {"EVAL_PASS", "validation"},
                                                                      {"HF_TOKEN", ""}}) {
    Masker masker;
    masker.add_variable(name, value);
    EXPECT_EQ(masker.text("got " + value), "got " + value) << name;
  }
}

TEST(Masker, MasksACommandsSecretsInOtherText) {
  Masker masker;
  masker.add_command(Command{"train", "--token", "Tr0ub4dor", "--auth", "basic"});
  EXPECT_EQ(masker.text("Tr0ub4dor fails basic checks"), "*** fails basic checks");
}

TEST(Masker, KeepsTheNumberOfArgumentsWhateverTheyHold) {
  for (const std::string_view piece : {"key=", "'a ", "\"'", "://", "a:", "--token ", "hf_", "key=[", "\\\"", "-u "}) {
    std::string argument;
    while (argument.size() < 20'000) argument += piece;
    const Command masked = Masker().arguments(Command{argument, "--lr"});
    EXPECT_THAT(masked, ::testing::ElementsAre(::testing::_, "--lr")) << piece;
  }
}

TEST(StoredReports, LoseWhatAnEarlierVersionLeftInThem) {
  Report report{.run = oomcast::Run{.command = "t '++db.password=***&S3CR' --api_keys *** S3CR --dbPass Tr0ub4dor"},
                .findings = {{.holder = Holder{"seen['hf_AbCdEfGhIjKlMnOpQrStUvWxYz01234567]"}}},
                .explanation = {.unexplained = Problem{.evidence = "OSError: Tr0ub4dor at https://me:pw@h"}},
                .sources = {{.lines = {"run(['-u', 'me:pw'])", "token = (", "", "  'S3CR')"}}}};
  mask_report(report, Masker());
  EXPECT_EQ(report.run.value().command, "t ++db.password=*** --api_keys *** *** --dbPass ***");
  EXPECT_EQ(report.findings[0].holder.value().path, "seen['***]");
  EXPECT_EQ(report.explanation.unexplained.value().evidence, "OSError: *** at https://***@h");
  EXPECT_EQ(report.sources[0].lines, (Command{"run(['-u', 'me:***'])", "token = (", "", "  '***')"}));
}

}  // namespace
}  // namespace oomcast
