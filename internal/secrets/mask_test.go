package secrets_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/compactd/compactd/internal/secrets"
	. "github.com/compactd/compactd/internal/testkit"
)

func TestMask(t *testing.T) {
	t.Parallel()
	fake := strings.Repeat("Xx00", 9)
	for _, shape := range []string{
		"use sk-ant-%s now", `"a\nghp_%s"`, "Authorization: Bearer %s", "postgres://app:%s@db/x",
		`{\"password\": \"%s\"}`,
		"AWS_SECRET_ACCESS_KEY=%s\n", "token: %s", "aws_secret_access_key = %s", "SECRET_KEY_BASE=%s",
		"run --password %s", "-----BEGIN RSA PRIVATE KEY-----\n%s\n[…]\n%s\n-----END RSA PRIVATE KEY-----",
	} {
		masked := secrets.Mask(strings.ReplaceAll(shape, "%s", fake))
		Lacks(t, masked, "Xx00")
		Has(t, masked, "[REDACTED]")
	}
	const innocent = "max_tokens=100000; token = lexer.next(); see https://example.com:8080/a@b and the " +
		"task-runner-configuration-file"
	Equal(t, "ordinary text", secrets.Mask(innocent), innocent)
}

// A shape whose cue was forgotten would never be masked.
func TestEveryPrefixAndNameIsMasked(t *testing.T) {
	t.Parallel()
	fake := strings.Repeat("ZZ22", 14)
	texts := []string{
		"eyJ" + fake + "." + fake + "." + fake,
		"AUTHORIZATION: Basic " + fake,
		"BEARER " + fake,
		fake + "\n-----END PRIVATE KEY-----",
	}
	for prefix := range strings.FieldsSeq("sk- sk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xoxb- " +
		"AKIA ASIA AIza hf_ npm_ gsk_ SU SA SO") {
		texts = append(texts, prefix+fake)
	}
	for name := range strings.FieldsSeq("API_KEY api-key apiKey access_key Access-Key accessKey privateKey Secret " +
		"TOKEN passwd password passphrase credentials") {
		texts = append(texts, name+"="+fake, name+`:"`+fake+`"`)
	}
	for _, text := range texts {
		Has(t, secrets.Mask(text), "[REDACTED]")
	}
}

// In each of these, § stands for the secret.
var withSecrets = []string{
	"DB_PASS=§ ./run", "export SECRET_KEY_PROD=§", "API_KEY_ACME=§", "api_key_prod: §", "GITHUB_TOKEN_2=§",
	"PGPASSWORD=§ psql", "MYSQL_PWD=§", "SSHPASS=§", "RABBIT_PASS: §", "ADMIN_PW=§", "smtp_pass = §", "PASS=§",
	`A=1\nRABBIT_PASS=§\nB=2`, `DB_PASS="§"`, `{"dbPass": "§"}`, `{"pass":"§"}`, "Uid=sa;Pwd=§;Db=x",
	`password := "§"`, `'password' => '§'`, `env["API_KEY"] = "§"`, "ENCRYPTION_KEY=§", "login(password=§)",
	"Authorization: Token §", `-H 'authorization: ApiKey §'`, `{"Authorization": "Token §"}`,
	"Proxy-Authorization: Basic §", `-H "x-api-key: §" -d x`, "PRIVATE-TOKEN: §", "/v1?api_key=§&page=2",
	"curl -u admin:§ https://example.test", "curl -sSu admin:§", "curl -uadmin:§", "curl --user=admin:§",
	`curl 'http://example.test?a=1&b=2' --user "admin:§"`, "curl -s \\\n  -u me@example.test:§ \\\n  -d x",
	`{"cmd":"curl -u \"admin:§\" x"}`, "curl --proxy-user me:§", "mysql -u root -p§ shop",
	"mysqldump -h db -uroot -p§", "docker exec db mariadb -p§", "sshpass -p § ssh -p 22 host",
	"docker login -u me -p §", "redis-cli -h db -a § ping", "run --client-secret § --port 1", "run --password '§'",
}

var withoutSecrets = []string{
	"--- PASS: TestFoo (0.00s)", "PASS: TestTokenRefresh", "PASS=12 FAIL=0", "max_tokens=4096", "MAX_TOKENS=128000",
	"bypass=enabled1", "BYPASS=always", "compass: northwest", "OLDPWD=/home/me", "PWD=/home/me/src",
	"token_count: 1200", "TOKEN_LIMIT=128000", "PASSWORD_FILE=/run/secrets/db", "TOKEN_URL=https://example.test",
	"first_pass=complete", "TESTS_PASS=true", "primary_key=customer_id", "CACHE_KEY=users-v2", "tokenizer=cl100k",
	"token = lexer.next()", "if token == expected {", "token := tokens[0]", "password: string;", "token::Literal",
	"self.password = password", "connect(password=password)", "api_key = settings.api_key", "token = next_token",
	`API_KEY=os.getenv("KEY")`, "DB_PASS=$DB_PASS", `TOKEN="${TOKEN}"`, "TOKEN=$(cat file)", "API_KEY=<your-key>",
	"DB_PASS= ./migrate", "Authorization: Token $TOKEN", "the authorization token expired", "curl -u me:$PASSWORD",
	"curl -u admin https://example.test", "curl example.test && docker run -u 1000:1000 app", "git push -u origin x",
	"mysql -u root -p shop", "mysql -P3306", "docker run --name mysql -p 3306:3306 db", "mkdir -p mysql/data",
	"psql --no-password shop_production", "arn:aws:secretsmanager:eu-west-1:1:secret:shop-db",
	"docker login --password-stdin registry", "run --token --verbose", "SUCCESS: wrote the task-list to disk",
}

func TestOnlyTheSecretIsMasked(t *testing.T) {
	t.Parallel()
	for _, text := range withSecrets {
		Equal(t, text, secrets.Mask(strings.ReplaceAll(text, "§", "hunter2Xy")),
			strings.ReplaceAll(text, "§", "[REDACTED]"))
	}
	for text, want := range map[string]string{
		"DB_PASS=p@s(s)&w; make":               "DB_PASS=[REDACTED]; make",
		`password: "it's two words"`:           `password: "[REDACTED]"`,
		"mysql -p'two words' shop":             "mysql -p[REDACTED] shop",
		"curl -u 0123456789abcdef01: -d x":     "curl -u [REDACTED]: -d x",
		"Authorization: 0123456789abcdef01234": "Authorization: [REDACTED]",
	} {
		Equal(t, text, secrets.Mask(text), want)
	}
}

func TestAShortValueIsNoSecret(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, kept, masked string }{
		{"a quoted value needs four bytes", `password: "a1b"`, `password: "a1b2"`},
		{"so does a variable of the environment", "PASSWORD=a1b", "PASSWORD=a1b2"},
		{"a bare value needs six", "password: a1b2c", "password: a1b2c3"},
		{"a bearer token needs twelve", "Bearer a1b2c3d4e5f", "Bearer a1b2c3d4e5f6"},
	} {
		Equal(t, c.rule, secrets.Mask(c.kept), c.kept)
		Lacks(t, secrets.Mask(c.masked), "a1b")
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	t.Parallel()
	for _, text := range withoutSecrets {
		Equal(t, text, secrets.Mask(text), text)
	}
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	samples := strings.Join(withSecrets, " ") + strings.Join(withoutSecrets, "\n") + " redis://a:§@b Bearer §§"
	fillers := []string{"hunter2Xy", "[REDACTED]", "sk-" + strings.Repeat("a", 20), "AKIA" + strings.Repeat("Z", 16)}
	for range 5000 {
		var text strings.Builder
		for range 4 {
			piece := samples[random.IntN(len(samples)-40):][:random.IntN(40)]
			text.WriteString(strings.ReplaceAll(piece, "§", fillers[random.IntN(len(fillers))]))
		}
		once := secrets.Mask(text.String())
		Equal(t, text.String(), secrets.Mask(once), once)
	}
}

// BenchmarkMask masks texts of 100 bytes that hold no secret.
func BenchmarkMask(b *testing.B) {
	for name, text := range map[string]string{
		"stub":    "[pruned: read_file(path=internal/billing/export.go), 1,840 tokens; call it again to see it]",
		"command": "git push -u origin main && curl -s https://example.test/health | jq .status; go test ./... -race",
		"cues":    "--- PASS: TestTokenRefresh (0.02s) max_tokens=4096 token_count: 1200 OLDPWD=/home/me bypass=always",
	} {
		text = (text + strings.Repeat(" ", 100))[:100]
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				secrets.Mask(text)
			}
		})
	}
}
